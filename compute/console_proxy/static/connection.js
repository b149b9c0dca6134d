// What both pages share: the WebSocket for the token in the address, its status, and the button to open it again.

const status = document.getElementById("status");
const reconnect = document.getElementById("reconnect");
const REFUSED = "Cannot connect. The URL may have expired: ask for a new one.";

// Only the token is taken from the address, so that a link cannot send the keyboard to another host.
function address() {
  const query = new URLSearchParams(location.search);
  const token = query.get("token") ?? new URLSearchParams(query.get("path")?.split("?")[1]).get("token");
  return `${location.origin.replace("http", "ws")}/?${new URLSearchParams({ token: token ?? "" })}`;
}

export function showConnected() {
  status.textContent = "Connected";
}

// Calls `use` with a new WebSocket now, and each time that the user reconnects.
export function connect(use) {
  reconnect.onclick = () => connect(use);
  reconnect.hidden = true;
  status.textContent = "Connecting…";
  const socket = new WebSocket(address());
  let opened = false;
  socket.binaryType = "arraybuffer";
  socket.addEventListener("open", () => (opened = true));
  socket.addEventListener("close", ({ reason }) => {
    status.textContent = reason || (opened ? "The connection was lost." : REFUSED);
    reconnect.hidden = false;
  });
  use(socket);
}

// A console takes every key, Tab too. Shift-Esc gives the keyboard back, once the guest has seen Shift let go.
addEventListener("keydown", (event) => {
  if (!(event.shiftKey && event.key === "Escape")) return;
  event.preventDefault();
  event.stopPropagation();
  const done = new AbortController();
  addEventListener("keyup", ({ shiftKey }) => {
    if (shiftKey) return;
    done.abort();
    setTimeout(() => document.querySelector("header").focus());
  }, { capture: true, signal: done.signal });
}, true);
