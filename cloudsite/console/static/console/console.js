import { morph } from "./morph.js";

const dialog = document.querySelector("#dialog");
const offline = document.querySelector("#offline");
const noControl = document.querySelector("#no-control");
const refresh = () => htmx.trigger(document.body, "refresh");
const on = (name, handler) => document.addEventListener(name, handler);
const boxes = () => [...document.querySelectorAll("[data-row]")];
const selected = () => boxes().filter((box) => box.checked);

// Panels.

htmx.defineExtension("morph", {
  handleSwap(style, target, fragment) {
    if (style !== "morph") return false;
    morph(target, fragment);
    return [target];
  },
});

on("htmx:configRequest", (event) => {
  const { elt, parameters, triggeringEvent } = event.detail;
  if (!elt.matches(".live")) return;
  if (document.hidden && !triggeringEvent && !elt.querySelector(".loading")) event.preventDefault();
  for (const [name, value] of new URLSearchParams(location.search)) {
    if (name !== "id") parameters[name] = value;
  }
});

on("visibilitychange", () => document.hidden || htmx.trigger(document.body, "wake"));

on("htmx:afterRequest", (event) => {
  // A proxy's or a restarting API's answer has no request id, and is no news of the cloud.
  const { elt, xhr } = event.detail;
  offline.hidden = isOurs(xhr);
  // A panel is told to keep what it has only while the control database is down.
  if (elt.matches(".live")) noControl.hidden = xhr.getResponseHeader("HX-Reswap") !== "none";
});

on("htmx:beforeSwap", (event) => {
  if (!isOurs(event.detail.xhr)) event.detail.shouldSwap = false;
});

function isOurs(xhr) {
  return /^x-openstack-request-id:/im.test(xhr.getAllResponseHeaders());
}

// Filters live in the address, which is what the panels are asked with.

let typing;
function applyFilters(form) {
  const address = new URLSearchParams(location.search);
  for (const name of ["page", "after"]) address.delete(name);
  for (const [name, value] of new FormData(form)) value ? address.set(name, value) : address.delete(name);
  history.replaceState(null, "", address.size ? `?${address}` : location.pathname);
  refresh();
}

on("input", ({ target }) => {
  if (!target.form?.matches("[data-filters]")) return;
  clearTimeout(typing);
  typing = setTimeout(applyFilters, target.matches("select") ? 0 : 250, target.form);
});

on("submit", (event) => {
  if (!event.target.matches("[data-filters]")) return;
  event.preventDefault();
  applyFilters(event.target);
});

// Selecting rows.

function showSelection() {
  const bar = document.querySelector("#selection");
  if (!bar) return;
  const count = selected().length;
  bar.hidden = !count;
  bar.querySelector("output").textContent = `${count} selected`;
  const all = document.querySelector("[data-all]");
  if (all) all.checked = count > 0 && count === boxes().length;
  if (all) all.indeterminate = count > 0 && !all.checked;
}

function selectAll(checked) {
  for (const box of boxes()) box.checked = checked;
  showSelection();
}

on("change", ({ target }) => (target.matches("[data-all]") ? selectAll(target.checked) : showSelection()));

// Dialogs.

on("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  if (button.ariaDisabled === "true") return toast(button.title);
  if (button.matches("[data-close]")) return dialog.close();
  if (button.matches("[data-clear]")) return selectAll(false);
  const { dialog: shown, post } = button.dataset;
  if (!shown && !post) return;
  const ids = button.closest("#selection") ? selected().map((box) => ["id", box.value]) : [];
  const address = (shown ?? post) + (ids.length ? `?${new URLSearchParams(ids)}` : "");
  dialog.replaceChildren();
  htmx.ajax(post ? "POST" : "GET", address, { source: dialog, target: dialog, swap: "innerHTML" });
});

on("htmx:afterSettle", ({ detail }) => {
  showSelection();
  // A frame asks no cell, so a server's name comes with its panel.
  const name = document.querySelector("[data-title]")?.dataset.title;
  if (name) document.title = `${name} · Cloudsite`;
  if (detail.target.id === "dialog-problem") dialog.scrollTo(0, 0);
  if (detail.target !== dialog) return;
  if (!dialog.open) dialog.showModal();
  const places = ["[aria-invalid=true]", ".field :is(input, select, textarea)", "[data-close]"];
  places.map((place) => dialog.querySelector(place)).find(Boolean)?.focus();
  if (detail.requestConfig.verb === "post") refresh();
});

on("done", ({ detail }) => {
  dialog.close();
  if (detail.goTo) {
    sessionStorage.setItem("toast", detail.message);
    return location.assign(detail.goTo);
  }
  selectAll(false);
  toast(detail.message);
  refresh();
});

function toast(message) {
  const note = Object.assign(document.createElement("div"), { textContent: message });
  document.querySelector("#toasts").replaceChildren(note);
  setTimeout(() => note.remove(), 6000);
}

if (sessionStorage.getItem("toast")) toast(sessionStorage.getItem("toast"));
sessionStorage.removeItem("toast");

// The keyboard.

on("keydown", (event) => {
  const writing = event.target.matches("input:not([type=checkbox]), textarea, select");
  const asked = event.metaKey || event.ctrlKey ? event.key === "k" : event.key === "/" && !writing;
  if (!asked || dialog.open) return;
  event.preventDefault();
  document.querySelector("#find").focus();
});

// The side bar scrolls in a low window, and is a strip on a phone. Either may hide the current page.
const current = document.querySelector(".side [aria-current]");
const side = current?.closest(".side");
side?.scrollTo({ left: current.offsetLeft - 80, top: current.offsetTop + 80 - side.clientHeight });
