import { connect, showConnected } from "/connection.js";
import { Terminal } from "/xterm/xterm.mjs";

const PIECE = 4096; // The proxy refuses a long message, as a paste could be.

// A serial line cannot tell the guest a size, so this is the one that it assumes.
const terminal = new Terminal({ cols: 80, rows: 24, scrollback: 5000 });
terminal.open(document.getElementById("console"));

connect((socket) => {
  const typing = terminal.onData((text) => {
    const bytes = new TextEncoder().encode(text);
    for (let at = 0; at < bytes.length && socket.readyState === WebSocket.OPEN; at += PIECE) {
      socket.send(bytes.subarray(at, at + PIECE));
    }
  });
  socket.addEventListener("open", () => {
    showConnected();
    terminal.focus();
  });
  socket.addEventListener("message", ({ data }) => terminal.write(new Uint8Array(data)));
  socket.addEventListener("close", () => typing.dispose());
});
