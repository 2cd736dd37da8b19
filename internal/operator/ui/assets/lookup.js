// @ts-check
// The form that looks a caller up, and keeps the answer fresh.
/** @import {Caller, Target} from "./api.js" */
import { ask, explain, Problem } from "./api.js";
import { byId, duration, el, fill } from "./dom.js";
import { inspectionView } from "./inspection.js";
import { spell } from "./words.js";

const input = /** @type {HTMLInputElement} */ (byId("attributes"));
const domains = /** @type {HTMLSelectElement} */ (byId("domain"));

/** A look-up that is older than this is marked as out of date. */
const staleSeconds = 8;

/** Who is looked up, and when an answer last came. @type {{who: Target, read?: number} | undefined} */
let shown;
/** Only the latest request may show its answer. */
let latest = 0;

/** Reads key=value pairs. A value with spaces goes in double quotes. @param {string} text */
function parse(text) {
  const pair = /([^\s=]+)\s*=\s*("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"|[^\s"]\S*)/gu;
  const rest = text.replace(pair, "").trim();
  if (rest) throw new Problem(400, `“${rest}” is not of the form key=value, as in account=ada. Put double quotes around a value with spaces.`);
  return [...text.matchAll(pair)].map(([, key, value]) => ({ key, value: value.startsWith('"') ? JSON.parse(value) : value }));
}

/** @param {string[]} names */
export function offerDomains(names) {
  const chosen = domains.value;
  domains.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
  domains.hidden = names.length < 2;
}

/** @param {Caller} caller */
export function lookUp({ domain, attributes, incomplete }) {
  domains.value = domain;
  input.value = spell(attributes);
  byId("lookup").scrollIntoView({ block: "start" });
  if (incomplete) return fail("This caller sent a value that is too long for the lists, or is not text. Add the whole value above to look the caller up.");
  start({ domain, attributes });
}

byId("lookup-form").onsubmit = (event) => {
  event.preventDefault();
  try {
    start({ domain: domains.value, attributes: parse(input.value) });
  } catch (error) {
    fail(explain(error));
  }
};

/** @param {Target} who */
function start(who) {
  shown = { who };
  fill("inspection", el("p.quiet", "Looking up…"));
  showAge();
  refreshLookUp();
}

/** @param {string} message */
function fail(message) {
  shown = undefined;
  latest++;
  fill("inspection", el("p.fault", message));
  showAge();
}

export async function refreshLookUp() {
  if (!shown) return;
  const turn = ++latest;
  const { who } = shown;
  try {
    // The look-up itself says so if the history cannot be read.
    const [inspection, history] = await Promise.all([ask("lookup", who), ask("why", who).catch(() => undefined)]);
    if (turn !== latest) return;
    shown.read = Date.now();
    fill("inspection", ...inspectionView(who, inspection, history));
  } catch (error) {
    // An earlier answer stays, and its age tells that it is out of date.
    if (turn === latest && (!shown.read || (error instanceof Problem && error.status < 500 && error.status > 0))) fail(explain(error));
  }
  showAge();
}

function showAge() {
  const seconds = shown?.read ? Math.round((Date.now() - shown.read) / 1000) : -1;
  const stale = seconds > staleSeconds;
  fill("age", seconds >= 0 && el(stale ? "span.badge.refuse" : "span.quiet", `${stale ? "Out of date: read" : "Read"} ${duration(seconds)} ago`));
  byId("inspection").classList.toggle("stale", stale);
}

setInterval(showAge, 1000);
