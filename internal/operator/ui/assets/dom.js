// @ts-check
// Every string reaches the page through append, as a text node, and never as markup.

/** @typedef {Node | string | false | undefined} Child */

/** @param {Child[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @param {string} selector a tag and its classes, such as "span.quiet"
 * @param {Child[]} children
 */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id @param {Child[]} children */
export const fill = (id, ...children) => byId(id).replaceChildren(...present(children));

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => el(`span.badge.${tone}`, text);

/** @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  const head = el("thead", el("tr", ...headings.map((heading) => el("th", heading))));
  const body = el("tbody", ...rows.map((cells) => el("tr", ...cells.map((cell) => el("td", cell)))));
  return el("div.scrolls", el("table", head, body));
}

/** Sets how far an element's bar is filled. @param {HTMLElement} element @param {number} share */
export function filled(element, share) {
  element.style.setProperty("--share", `${100 * Math.min(share || 0, 1)}%`);
  return element;
}

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
export const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 2 }).format;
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
