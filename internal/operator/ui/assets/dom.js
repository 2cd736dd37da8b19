// @ts-check
// Every string reaches the page through append, as a text node, and never as markup.

/** @typedef {Node | string | false | undefined} Child */

/** @param {Child[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @param {string} selector a tag with any id and classes, such as "span.quiet" or "div#history"
 * @param {Child[]} children
 */
export function el(selector, ...children) {
  const [start, ...classes] = selector.split(".");
  const [tag, id] = start.split("#");
  const element = document.createElement(tag);
  if (id) element.id = id;
  element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Names an element among its siblings, so that it stays the same one wherever it moves. @param {string} key @param {HTMLElement} element */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/**
 * Makes an element's children like new ones. It changes those that are there in place of replacing them, so that
 * a refresh leaves the focus, a finger's press and selected text where they were.
 * @param {string} id
 * @param {Child[]} children
 */
export function fill(id, ...children) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  patch(byId(id), present(children).map((child) => (child instanceof Node ? child : new Text(child))));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @param {Node} node */
const keyOf = (node) => `${node.nodeName} ${(node instanceof HTMLElement && node.dataset.key) || ""}`;

/** @param {Element} parent @param {Node[]} wanted */
function patch(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const children = wanted.map((node) => {
    const old = spare.get(keyOf(node))?.shift();
    return old ? update(old, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  children.forEach((node, i) => node === parent.childNodes[i] || parent.insertBefore(node, parent.childNodes[i] ?? null));
}

/** @param {Node} old @param {Node} wanted one of the same kind */
function update(old, wanted) {
  if (!(old instanceof HTMLElement || old instanceof SVGElement)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return old;
  }
  const model = /** @type {typeof old} */ (wanted);
  for (const name of new Set([...old.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    // Whether details are open is the reader's choice. The content security policy allows no style attribute.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = model.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  old.onclick = model.onclick;
  patch(old, [...model.childNodes]);
  return old;
}

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => el(`span.badge.${tone}`, text);

/**
 * On a narrow screen each row is a block, whose cells carry their own headings.
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {string[]} [keys] one for each row
 */
export function table(headings, rows, keys = []) {
  const head = el("thead", el("tr", ...headings.map((heading) => el("th", heading))));
  const body = el("tbody", ...rows.map((cells, row) => keyed(keys[row] ?? "", el("tr", ...cells.map((content, column) => {
    const cell = el("td", content);
    cell.dataset.heading = headings[column];
    return cell;
  })))));
  return el("table", head, body);
}

/** Sets how far an element's bar is filled. @param {HTMLElement} element @param {number} share */
export function filled(element, share) {
  element.style.setProperty("--share", `${100 * Math.min(share || 0, 1)}%`);
  return element;
}

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
export const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 2, maximumSignificantDigits: 3, roundingPriority: "morePrecision" }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

/** @param {string} value a signal's */
export function signalTone(value) {
  if (["critical", "surge", "bad", "probing"].includes(value)) return "refuse";
  return ["high", "noise", "machine"].includes(value) ? "delay" : "neutral";
}
