// @ts-check
// The lists of bans and overrides.
/** @import {Entry} from "./api.js" */
import { ask, explain } from "./api.js";
import { lift, remove } from "./change.js";
import { badge, byId, el, exact, fill, keyed } from "./dom.js";
import { reach, until, whom } from "./words.js";

const mostRows = 50;

/** @param {Entry} entry */
export function entryRow(entry) {
  const isBan = entry.quota === undefined;
  const what = isBan ? `Refuses ${reach(entry)}` : `${entry.limit} is ${exact(entry.quota ?? 0)}`;
  return keyed(entry.id + isBan, el("li.entry",
    el("div",
      el("code", whom(entry)), " ", isBan && badge("refuse", entry.ladder ? "ladder’s ban" : "operator’s ban"),
      !isBan && badge("neutral", "override"), " ", entry.orphaned && badge("delay", "no longer in the policy"),
      el("div.quiet", `${what}, ${until(entry)}.`, entry.note && el("span", " Note: ", el("bdi", entry.note)))),
    isBan ? lift(entry) : remove(entry)));
}

/** @type {Record<"bans" | "overrides", import("./api.js").Listing>} */
const listings = { bans: { entries: [] }, overrides: { entries: [] } };
const kinds = /** @type {const} */ (["bans", "overrides"]);
const filterOf = (/** @type {string} */ kind) => /** @type {HTMLInputElement} */ (byId(`${kind}-filter`));

/** @param {"bans" | "overrides"} kind */
function show(kind) {
  const { entries, next, warning } = listings[kind];
  const wanted = filterOf(kind).value.trim().toLowerCase();
  const found = entries
    .filter((entry) => [whom(entry), entry.limit, entry.note, entry.id].join(" ").toLowerCase().includes(wanted))
    .sort((a, b) => Date.parse(b.set_at ?? "1970") - Date.parse(a.set_at ?? "1970"));
  filterOf(kind).hidden = entries.length <= 5 && !wanted;
  fill(kind, ...found.slice(0, mostRows).map(entryRow),
    !found.length && el("li.quiet", wanted ? "None matches." : "None."),
    found.length > mostRows && el("li.quiet", `And ${found.length - mostRows} more. Filter to find one.`),
    next && el("li.quiet", "Only 1,000 are read. A look-up finds any caller’s, and weir ctl lists them all."),
    warning && el("li.notice.delay", warning));
}

for (const kind of kinds) filterOf(kind).oninput = () => show(kind);

export const refreshEntries = () => Promise.all(kinds.map(async (kind) => {
  try {
    listings[kind] = await ask(kind === "bans" ? "bans?page_size=1000" : "overrides?page_size=1000");
  } catch (error) {
    listings[kind].warning = `This list may be out of date. ${explain(error)}`;
  }
  show(kind);
}));
