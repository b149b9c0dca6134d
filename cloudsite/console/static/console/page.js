// What the other scripts share.

export const on = (name, handler) => document.addEventListener(name, handler);
export const refresh = () => htmx.trigger(document.body, "refresh");

// A proxy's answer, or that of an API that is restarting, is no news of the cloud.
export const isOurs = (xhr) => /^x-console:/im.test(xhr.getAllResponseHeaders());

// Bad news stays until it is dismissed.
export function toast(message, bad = false) {
  const note = Object.assign(document.createElement("div"), { textContent: message, className: bad ? "failed" : "" });
  document.querySelector("#toasts").replaceChildren(note);
  if (bad) note.append(Object.assign(document.createElement("button"), { textContent: "Dismiss", onclick: () => note.remove() }));
  else setTimeout(() => note.remove(), 6000);
}

if (sessionStorage.getItem("toast")) toast(sessionStorage.getItem("toast"));
sessionStorage.removeItem("toast");
