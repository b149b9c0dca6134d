// The browsable API's microversion picker and request form.
const version = document.querySelector("#version");
const form = document.querySelector("#send");

version?.addEventListener("change", () => {
  document.cookie = `${version.dataset.cookie}=${version.value}; path=/; samesite=lax`;
  location.reload();
});

function showMethod() {
  for (const part of form.querySelectorAll("[data-method]")) {
    part.hidden = part.dataset.method !== form.elements.verb.value;
  }
}

async function send(event) {
  event.preventDefault();
  const method = form.elements.verb.value;
  const url = new URL(form.elements.path.value, location.origin);
  if (method === "DELETE" && !confirm(`Delete ${url.pathname}?`)) return;

  const headers = { Accept: "application/json", "X-CSRFToken": form.dataset.csrf };
  if (version) headers["OpenStack-API-Version"] = `${version.dataset.service} ${version.value}`;
  const body = form.querySelector(`textarea[data-method=${method}]`)?.value.trim() || undefined;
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
