// Opening a dialog, sending it, and showing whatever comes of that.

import { isOurs, on, refresh, toast } from "./page.js";

const dialog = document.querySelector("#dialog");
const find = (selector) => dialog.querySelector(selector);
// The form's request that is under way, and whether its file is still being sent.
let sending = null;

export function ask(method, address) {
  if (sending) return dialog.showModal();
  dialog.replaceChildren();
  htmx.ajax(method, address, { source: dialog, target: dialog, swap: "innerHTML" }).catch(() => {});
}

// A request that gets no answer ends as one that failed. Storing a large file takes long.
const MINUTE = 60000;

on("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
  if (elt === dialog) {
    xhr.timeout = MINUTE;
    const slow = setTimeout(toast, 1500, "Waiting for Cloudsite…");
    xhr.addEventListener("loadend", () => clearTimeout(slow));
  }
  if (!elt.matches("#dialog form")) return;
  xhr.timeout = find("input[type=file]") ? 0 : 2 * MINUTE;
  for (const old of dialog.querySelectorAll("[data-answer], #dialog-problem > *")) old.remove();
  sending = { xhr, uploads: Boolean(find("input[type=file]")) };
  showProgress(sending.uploads ? 0 : null);
  if (!sending.uploads) return;
  xhr.upload.addEventListener("progress", ({ loaded, total }) => showProgress(loaded / total));
  xhr.upload.addEventListener("load", () => {
    sending.uploads = false;
    setTimeout(() => xhr.abort(), 30 * MINUTE);
    showProgress(null);
  });
});

// Once all is sent, closing the dialog would stop nothing.
function showProgress(share) {
  find("#dialog-progress").hidden = false;
  Object.assign(find("progress"), { hidden: share === null, value: share ?? 0 });
  find("#dialog-progress small").textContent = share === null ? "Working…" : `${Math.floor(share * 100)}% sent`;
  find("[data-close]").disabled = share === null;
}

dialog.addEventListener("cancel", (event) => event.target === dialog && sending && !sending.uploads && event.preventDefault());

dialog.addEventListener("close", () => {
  if (dialog.open) return;
  if (sending?.uploads) {
    sending.cancelled = true;
    sending.xhr.abort();
    toast("The upload was cancelled.");
  }
  find("#dialog-secret")?.remove();
});

on("htmx:afterRequest", ({ detail: { elt, xhr, requestConfig } }) => {
  if (elt !== dialog && sending?.xhr !== xhr) return;
  const sent = sending;
  sending = null;
  if (sent && find("#dialog-progress")) {
    find("#dialog-progress").hidden = true;
    find("[data-close]").disabled = false;
  }
  if (isOurs(xhr) || sent?.cancelled) return;
  const message = failure(xhr.status, requestConfig.verb === "post", sent?.uploads);
  if (!sent || !dialog.open) return toast(message, true);
  find("#dialog-problem").append(Object.assign(document.createElement("p"), { className: "notice bad", textContent: message }));
  dialog.scrollTo(0, 0);
  // A browser will not send a file that has changed since it was chosen, until it is chosen again.
  if (sent.uploads) find("input[type=file]").value = "";
});

function failure(status, changes, uploads) {
  if (status === 403) return "This page is out of date, so nothing was done. Reload it.";
  if (status === 400 || status === 413) return "That is more than this cloud takes at once, so nothing was done.";
  if (uploads) return "The file was not sent: the connection broke, or the file has changed. Choose it again.";
  if (!changes) return "Cloudsite does not answer. Check your connection, and try again.";
  return "Cloudsite did not answer, so this may or may not have been done. When it is back, look before you try again.";
}

on("htmx:afterSettle", ({ detail }) => {
  if (detail.target !== dialog && detail.target.id !== "dialog-problem") return;
  if (!dialog.open) dialog.showModal();
  showFields();
  // After a question, the focus is on the way out, so that a second Enter does not answer it.
  const asks = find("#dialog-changed, #dialog-caution");
  const places = asks ? [] : ["[aria-invalid=true]", "[data-copy]", ".field :is(input, select, textarea)"];
  [...places, "[data-close]"].map(find).find(Boolean)?.focus();
  if (find("[data-answer], #dialog-problem > *")) dialog.scrollTo(0, 0);
  if (detail.requestConfig.verb === "post") refresh();
});

dialog.addEventListener("change", showFields);

function showFields() {
  for (const input of dialog.querySelectorAll("[data-for]")) {
    input.disabled = !input.dataset.values.split(" ").includes(input.form.elements[input.dataset.for].value);
    input.closest(".field").hidden = input.disabled;
  }
}

dialog.addEventListener("click", ({ target }) => {
  if (target.matches("[data-close]")) dialog.close();
  if (!target.matches("[data-save]")) return;
  const href = URL.createObjectURL(new Blob([find("#dialog-secret").textContent], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: target.dataset.save }).click();
});

on("done", ({ detail }) => {
  dialog.close();
  if (detail.embed) return embed(detail.message, detail.goTo);
  if (detail.goTo) {
    sessionStorage.setItem("toast", detail.message);
    return location.assign(detail.goTo);
  }
  toast(detail.message);
  refresh();
});

// A guest's console.
function embed(title, src) {
  const holder = document.querySelector("#guest");
  const frame = Object.assign(document.createElement("iframe"), { title, src, onload: () => frame.focus() });
  holder.querySelector("iframe")?.remove();
  holder.append(frame);
  holder.querySelector("h2").textContent = title;
  holder.querySelector("a").href = src;
  holder.hidden = false;
  holder.scrollIntoView();
  // A serial port has room for one reader, so a tab of its own takes this one's place.
  holder.querySelector("button").onclick = holder.querySelector("a").onclick = () => {
    frame.remove();
    holder.hidden = true;
  };
}
