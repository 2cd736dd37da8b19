// @ts-check
/** @import {Attribute, Counter, Entry, Inspection, Target} from "./api.js" */
import { ask } from "./api.js";
import { badge, byId, counted, duration, el, exact, fill, filled, signalTone, table } from "./dom.js";

const input = /** @type {HTMLInputElement} */ (byId("attributes"));
const domains = /** @type {HTMLSelectElement} */ (byId("domain"));

/** Only the latest request may show its answer. */
let latest = 0;

/** Reads key=value pairs. A value with spaces goes in double quotes. @param {string} text */
function parse(text) {
  const pair = /([^\s=]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^\s"]\S*)/g;
  const rest = text.replace(pair, "").trim();
  if (rest) throw new Error(`“${rest}” is not of the form key=value. Put double quotes around a value with spaces.`);
  return [...text.matchAll(pair)].map(([, key, value]) => ({ key, value: value.startsWith('"') ? JSON.parse(value) : value }));
}

/** @param {Attribute[]} attributes */
const spell = (attributes) => attributes.map(({ key, value }) => `${key}=${/^[^\s"]+$/.test(value) ? value : JSON.stringify(value)}`).join(" ");

/** @param {string[]} names */
export function offerDomains(names) {
  const chosen = domains.value;
  domains.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
  domains.hidden = names.length < 2;
}

/** @param {Target} caller */
export function lookUp({ domain, attributes }) {
  domains.value = domain;
  input.value = spell(attributes);
  byId("lookup").scrollIntoView({ block: "nearest" });
  show(() => ({ domain, attributes }));
}

byId("lookup-form").onsubmit = (event) => {
  event.preventDefault();
  show(() => ({ domain: domains.value, attributes: parse(input.value) }));
};

/** @param {() => Target} read @param {() => Promise<string>} [change] done first; it says what it did */
async function show(read, change) {
  const turn = ++latest;
  let view;
  try {
    const who = read();
    const done = await change?.();
    view = inspectionView(who, await ask("lookup", who), done);
  } catch (error) {
    view = [el("p.fault", /** @type {Error} */ (error).message)];
  }
  if (turn === latest) fill("inspection", ...view);
}

/** @param {"Reset" | "Reset all" | "Unban"} label @param {Target} who @param {string} [limit] */
function action(label, who, limit) {
  const button = el("button.small", label);
  button.onclick = () => show(() => who, async () => {
    const { changed } = await ask(label === "Unban" ? "bans/remove" : "reset", { ...who, limit });
    return label === "Unban" ? `Lifted ${counted(changed.length, "ban")}.` : `Reset ${counted(changed.length, "counter")}.`;
  });
  return button;
}

/** @param {Target} who @param {Inspection} inspection @param {string} [done] */
function inspectionView(who, { verdict, reason, retry_after_seconds: wait, allow_listed, degraded, signals = {}, counters }, done) {
  const summary = el("div.summary",
    "Next call", badge(verdict, verdict),
    reason && el("span", "because of ", el("b", reason), wait > 0 && `, for ${duration(wait)}`),
    allow_listed && "because of the allow list",
    ...Object.entries(signals).map(([name, value]) => badge(signalTone(value), `${name}: ${value}`)),
    degraded && badge("delay", "store out of reach: this replica’s figures"),
    done && el("b.toned.allow", done),
    counters.some((counter) => counter.key.length) && action("Reset all", who));
  if (!counters.length) return [summary, el("p.quiet", "No limit applies to these attributes.")];
  return [summary, table(["Limit", "Key", "Used", "Remaining", "Resets in", "Verdict", ""], counters.map((counter) => [
    el("div", counter.limit, el("div.quiet", notes(counter))),
    counter.key.length ? el("code", spell(counter.key)) : "everyone",
    el(`div.use.${counter.verdict}`, filled(el("span.meter"), counter.used / counter.capacity), `${exact(counter.used)} of ${exact(counter.capacity)}`),
    exact(counter.remaining),
    counter.ban && !counter.ban.expires ? "never" : duration(counter.reset_seconds),
    badge(counter.verdict, counter.banned_seconds ? "banned" : counter.verdict),
    // The counter that everyone shares is not to be reset by a slip of the hand.
    counter.key.length > 0 && action(counter.ban ? "Unban" : "Reset", who, counter.limit),
  ]))];
}

/** @param {Counter} counter */
function notes({ assuming, shadow, override, ban, quota, per }) {
  /** @param {string} what @param {Entry} entry */
  const stored = (what, { expires, note }) => what + (expires ? ` until ${new Date(expires).toLocaleString()}` : "") + (note ? ` (${note})` : "");
  return [
    assuming && `if ${spell(assuming)}`,
    shadow && "shadow",
    override && stored(`overridden to ${exact(quota)} per ${per}`, override),
    ban && stored("banned by an operator", ban),
  ].filter(Boolean).join(" · ");
}
