import { ask } from "./dialogs.js";
import { morph } from "./morph.js";
import { isOurs, on, refresh, toast } from "./page.js";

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

const SLOW = 6000;
const HUNG = 60000;
const timers = new WeakMap();

on("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
  if (!elt.matches("[data-polls]")) return;
  timers.set(xhr, [setTimeout(showBanner, SLOW, "offline"), setTimeout(() => xhr.abort(), HUNG)]);
});

on("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
  if (!elt.matches(".live")) return;
  timers.get(xhr)?.forEach(clearTimeout);
  const banner = isOurs(xhr) ? xhr.getResponseHeader("X-Banner") : "offline";
  showBanner(banner);
  if (banner && !elt.matches("[data-polls]")) setTimeout(refresh, SLOW);
});

on("htmx:beforeSwap", (event) => {
  if (!isOurs(event.detail.xhr)) event.detail.shouldSwap = false;
});

function showBanner(id) {
  for (const banner of document.querySelectorAll(".banner")) banner.hidden = banner.id !== id;
}

// Filters live in the address, which is what the panels are asked with.

let typing;
function applyFilters(form) {
  const address = new URLSearchParams(location.search);
  address.delete("page");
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

on("htmx:afterSettle", () => {
  showSelection();
  // A frame asks no cell, so a server's name comes with its panel.
  const name = document.querySelector("[data-title]")?.dataset.title;
  if (name) document.title = `${name} · Cloudsite`;
});
on("done", () => selectAll(false));

// Buttons.
on("click", ({ target }) => {
  const button = target.closest("button");
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target) || (button && !button.ariaDisabled)) closeMenu(menu);
  }
  if (!button) return;
  if (button.ariaDisabled === "true") return toast(button.title);
  if (button.matches("[data-clear]")) return selectAll(false);
  if (button.matches("[data-copy]")) return copy(button);
  const { dialog: shown, post } = button.dataset;
  if (!shown && !post) return;
  const ids = button.closest("#selection") ? selected().map((box) => ["id", box.value]) : [];
  ask(post ? "POST" : "GET", (shown ?? post) + (ids.length ? `?${new URLSearchParams(ids)}` : ""));
});

function closeMenu(menu) {
  if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
  menu.open = false;
}

// The Clipboard API is only for https, which a local cloud lacks.
function copy(button) {
  getSelection().selectAllChildren(document.getElementById(button.dataset.copy));
  button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
  setTimeout(() => (button.textContent = "Copy"), 3000);
}

// The keyboard.

on("keydown", (event) => {
  if (event.key === "Escape") document.querySelectorAll(".menu[open]").forEach(closeMenu);
  const writing = event.target.matches("input:not([type=checkbox]), textarea, select");
  const asked = event.metaKey || event.ctrlKey ? event.key === "k" : event.key === "/" && !writing;
  if (!asked || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  document.querySelector("#find").focus();
});

// The side bar scrolls in a low window, and is a strip on a phone. Either may hide the current page.
const current = document.querySelector(".side [aria-current]");
const side = current?.closest(".side");
side?.scrollTo({ left: current.offsetLeft - 80, top: current.offsetTop + 80 - side.clientHeight });
