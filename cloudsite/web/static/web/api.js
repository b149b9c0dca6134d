// The browsable API's microversion picker and request form.
const version = document.querySelector("#version");
const form = document.querySelector("#send");

document.documentElement.lang = "en"; // DRF's template has no block for it.

// A page that Back restores from memory may be from before another version or project was picked.
addEventListener("pageshow", (event) => event.persisted && location.reload());

version?.addEventListener("change", () => {
  document.cookie = `${version.dataset.cookie}=${version.value}; path=/; samesite=lax`;
  location.reload();
});

function showMethod() {
  for (const part of form.querySelectorAll("[data-for]")) {
    part.hidden = part.dataset.for !== form.elements.verb.value;
  }
  // A path that the reader has typed is kept, unless this choice is for another route.
  const { path } = form.elements.verb.selectedOptions[0].dataset;
  if (path !== form.elements.path.defaultValue) form.elements.path.value = form.elements.path.defaultValue = path;
}

async function send(event) {
  event.preventDefault();
  const { method } = form.elements.verb.selectedOptions[0].dataset;
  const url = new URL(form.elements.path.value, location.origin);
  if (method === "DELETE" && !confirm(`Delete ${url.pathname}?`)) return;

  const headers = { Accept: "application/json", [form.dataset.csrfHeader]: form.dataset.csrf };
  if (version) headers["OpenStack-API-Version"] = `${version.dataset.service} ${version.value}`;
  const body = form.querySelector("textarea:not([hidden])")?.value.trim() || undefined;
  if (body) {
    const patchesImage = method === "PATCH" && url.pathname.startsWith("/image/");
    headers["Content-Type"] = patchesImage ? "application/openstack-images-v2.1-json-patch" : "application/json";
  }
  url.searchParams.delete("format");
  try {
    const response = await fetch(url, { method, headers, body });
    show(`${response.status} ${response.statusText}`, response.ok, indented(await response.text()));
  } catch (error) {
    show("No answer", false, error.message);
  }
}

function indented(text) {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}

function show(status, ok, text) {
  const reply = document.querySelector("#reply");
  Object.assign(reply.querySelector("strong"), { textContent: status, className: ok ? "good" : "bad" });
  Object.assign(reply.querySelector("pre"), { textContent: text, hidden: !text });
  reply.hidden = false;
}

if (form) {
  form.elements.verb.addEventListener("change", showMethod);
  form.addEventListener("submit", send);
  showMethod();
}
