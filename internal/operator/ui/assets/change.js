// @ts-check
// Every change goes through one dialog, which first shows the API's dry run of it.
/** @import {Changes, Counter, Entry, Target, Terms} from "./api.js" */
import { ask, explain } from "./api.js";
import { byId, counted, el, exact, fill } from "./dom.js";
import { rate, reach, spell, until, whom } from "./words.js";

/**
 * @typedef {object} Change
 * @property {string} title
 * @property {string} verb on the button that makes it
 * @property {string} done what it did, with the name of whom
 * @property {("quota" | "terms")[]} fields
 * @property {(terms: Terms & {quota: number}, dry_run: boolean) => Promise<Changes>} send
 * @property {(entry: Entry) => import("./dom.js").Child[]} describe one line of what will change
 * @property {(changes: Changes) => boolean} [final] whether it cannot be undone
 * @property {boolean} [harmless] is set if it needs no second thought where others share the key
 */

const dialog = /** @type {HTMLDialogElement} */ (byId("change"));
const input = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (byId(`change-${name}`));
const proceed = /** @type {HTMLButtonElement} */ (byId("change-confirm"));

/** @type {Change} */
let current;
/** Only the latest dry run may show its answer. */
let latest = 0;
let onChanged = () => {};

/** @param {() => void} listener */
export function afterEachChange(listener) {
  onChanged = listener;
}

const terms = () => ({ quota: input("quota").valueAsNumber, for: input("for").value, note: input("note").value });

/** @param {Change} change @param {number} [quota] */
function open(change, quota) {
  current = change;
  /** @type {HTMLFormElement} */ (byId("change-form")).reset();
  input("quota").value = String(quota ?? "");
  input("quota").required = change.fields.includes("quota");
  byId("change-quota-field").hidden = !change.fields.includes("quota");
  byId("change-terms").hidden = !change.fields.includes("terms");
  fill("change-title", change.title);
  fill("change-confirm", change.verb);
  fill("change-preview", el("p.quiet", "Finding what would change…"));
  requireConsent(false);
  dialog.showModal();
  preview();
}

/** @param {boolean} shared */
function requireConsent(shared) {
  byId("change-shared-field").hidden = !shared;
  input("shared").required = shared;
}

async function preview() {
  const turn = ++latest;
  proceed.disabled = true;
  try {
    const changes = await current.send(terms(), true);
    if (turn !== latest) return;
    const { changed, kept = [], cleared = [], warnings = [] } = changes;
    fill("change-preview",
      changed.length ? el("ul", ...changed.map((entry) => el("li", ...current.describe(entry)))) : el("p", "There is nothing left to change."),
      cleared.length > 0 && el("p", "These signals will start afresh: ", el("code", spell(cleared))),
      kept.length > 0 && el("p.quiet", `Left alone, since other callers share them: ${kept.map((entry) => entry.limit).join(", ")}.`),
      ...warnings.map((warning) => el("p.notice.delay", warning)),
      current.final?.(changes) && el("p.quiet", "This cannot be undone."));
    requireConsent(!current.harmless && changed.some((entry) => entry.shared));
    proceed.disabled = !changed.length;
  } catch (error) {
    if (turn === latest) fill("change-preview", el("p.fault", explain(error)));
  }
}

input("quota").oninput = input("for").onchange = preview;
byId("change-cancel").onclick = () => dialog.close();
// The second click of a double click may land on the button that has just appeared.
proceed.onclick = (event) => event.detail < 2;

byId("change-form").onsubmit = async (event) => {
  event.preventDefault();
  const { send, done } = current;
  latest++;
  proceed.disabled = true;
  try {
    const { undo } = await send(terms(), false);
    dialog.close();
    announce(done, undo);
  } catch (error) {
    fill("change-preview", el("p.fault", explain(error, true)));
    proceed.disabled = false;
  }
};

/** @param {string} text @param {string} [token] the one that undoes it */
function announce(text, token) {
  const undo = action("Undo", async () => {
    try {
      await ask("undo", { token: token ?? "" });
      announce("Undone.");
    } catch (error) {
      announce(explain(error, true), token);
    }
  });
  fill("done", el("span", text), token && undo, action("Close", () => (byId("done").hidden = true)));
  byId("done").hidden = false;
  onChanged();
}

/** A button that a double click on what was there before does not press. @param {string} label @param {() => void} act */
export function action(label, act) {
  const button = el("button.small", label);
  button.dataset.key = label;
  button.onclick = (event) => void (event.detail < 2 && act());
  return button;
}

/** @param {Target} target */
const named = ({ attributes, limit }) => [spell(attributes) || "everyone", limit].filter(Boolean).join(" on ");

/** @param {Entry} entry */
const key = (entry) => el("code", whom(entry));

/** @param {Entry} entry */
const replacing = ({ replaces }) => replaces && ` This replaces ${replaces.quota === undefined ? "a ban" : `the override of ${exact(replaces.quota)}`} ${until(replaces)}.`;

/** @param {Target} target */
export const ban = (target) => action(target.limit ? "Ban" : "Ban caller", () => open({
  title: target.limit ? `Ban from ${target.limit}` : "Ban this caller", verb: "Ban", done: `Banned ${named(target)}.`, fields: ["terms"],
  send: ({ for: length, note }, dry_run) => ask("bans", { ...target, for: length, note, dry_run }),
  describe: (entry) => [`Weir will refuse ${reach(entry)} with `, key(entry), `, on all replicas, ${until(entry)}.`, replacing(entry)],
}));

/** @param {Target} target @param {Counter} counter */
export const override = (target, counter) => action("Override", () => open({
  title: `Override ${counter.limit}`, verb: "Set override", done: `Overrode ${named(target)}.`, fields: ["quota", "terms"],
  send: (terms, dry_run) => ask("overrides", { overrides: [{ ...target, ...terms }], dry_run }),
  describe: (entry) => [
    "For ", key(entry), `, ${entry.limit} will go from ${rate(counter)} to ${rate({ ...counter, quota: entry.quota ?? 0 })}, ${until(entry)}.`, replacing(entry),
  ],
}, counter.quota));

/** @param {Target} target @param {Counter[]} counters */
export const reset = (target, counters) => action(target.limit ? "Reset" : "Reset caller", () => open({
  title: target.limit ? `Reset ${target.limit}` : "Reset this caller", verb: "Reset", done: `Reset ${named(target)}.`, fields: [], final: () => true,
  send: (_, dry_run) => ask("reset", { ...target, dry_run }),
  describe: (entry) => {
    const counter = counters.find(({ id }) => id === entry.id);
    return [el("b", entry.limit), " of ", key(entry), counter?.used ? ` will go from ${exact(counter.used)} used to 0.` : " will be at 0."];
  },
}));

/** @param {Entry} listed */
export const lift = (listed) => action("Lift", () => open({
  title: "Lift this ban", verb: "Lift", done: `Lifted the ban on ${whom(listed)}.`, fields: [], harmless: true, final: () => Boolean(listed.ladder),
  // A ban that a look-up found may be past the end of the ladder's list.
  send: (_, dry_run) => ask("bans/remove", listed.ladder && listed.target ? { ...listed.target, limit: listed.limit, dry_run } : { ids: [listed.id], dry_run }),
  describe: (entry) => ["The ban on ", key(listed), `, of ${reach(entry)}, will end now.`, entry.limits && ` It is on ${counted(entry.limits.length, "limit")}.`],
}));

/** @param {Entry} listed */
export const remove = (listed) => action("Remove", () => open({
  title: "Remove this override", verb: "Remove", done: `Removed the override of ${whom(listed)}.`, fields: [], harmless: true,
  send: (_, dry_run) => ask("overrides/remove", { ids: [listed.id], dry_run }),
  describe: (entry) => ["For ", key(listed), `, ${entry.limit} will go from ${exact(entry.quota ?? 0)} back to the policy’s limit.`],
}));
