// Brings an element's content up to date by changing only what differs, so that a refresh keeps the
// focus, the selected text, ticked boxes, open details and whatever has been typed.

export function morph(target, fresh) {
  const keyed = new Map([...target.children].filter((old) => old.id).map((old) => [old.id, old]));
  const wanted = new Set([...fresh.children].map((node) => node.id));
  // Those that are gone go first: moving a row past them would take its focus away.
  for (const [id, old] of keyed) if (!wanted.has(id)) old.remove();

  let old = target.firstChild;
  for (const node of [...fresh.childNodes]) {
    const match = node.id ? keyed.get(node.id) : nextLike(old, node);
    if (match?.nodeName !== node.nodeName) {
      target.insertBefore(node, old);
      continue;
    }
    if (match === old) old = old.nextSibling;
    else if (match.contains(document.activeElement)) old = moveBehind(old, match);
    else target.insertBefore(match, old);
    update(match, node);
  }
  while (old) {
    const next = old.nextSibling;
    old.remove();
    old = next;
  }
}

// The next node of the same kind, looking past those that are matched by id.
function nextLike(old, node) {
  while (old?.id) old = old.nextSibling;
  return old?.nodeName === node.nodeName ? old : undefined;
}

// Leaves `match` where it is, and puts the nodes from `first` up to it behind it.
function moveBehind(first, match) {
  const before = [];
  for (let node = first; node !== match; node = node.nextSibling) before.push(node);
  match.after(...before);
  return first;
}

function update(old, node) {
  if (old.isEqualNode(node)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = node.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morph(old, node);
}
