// @ts-check
/** @import {Policy, Status} from "./api.js" */
import { ask, dropToken, explain, keepToken, Problem } from "./api.js";
import { afterEachChange } from "./change.js";
import { badge, byId, counted, el, fill, signalTone, table } from "./dom.js";
import { refreshEntries } from "./entries.js";
import { showHealth, showSilence, warn } from "./health.js";
import { offerDomains, refreshLookUp } from "./lookup.js";
import { showTraffic } from "./traffic.js";
import { rate } from "./words.js";

const refreshMs = 2000;
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const tokenInput = /** @type {HTMLInputElement} */ (byId("token"));

/** The hash of the policy that is shown. @type {string | undefined} */
let shownPolicy;

/** When Weir last answered. @type {Date | undefined} */
let heard;

/** @param {Status} status */
function showSignals({ signals }) {
  const rows = signals.map(({ domain, signal, of, value, available, detail }) => el("li",
    el("div.pair", el("span.clipped", el("b", signal), " ", of && el("code", of)), badge(signalTone(value), available ? value : "no data")),
    el("div.pair.quiet", el("span", detail), signals.some((other) => other.domain !== domain) && domain)));
  fill("signal-list", ...rows, !rows.length && el("li.quiet", "The policy has no load or surge signal. A look-up shows a caller’s own signals."));
}

/** @param {Policy} policy */
function showPolicy({ hash, loaded_at, warnings, limits, files }) {
  const mostRows = 200;
  shownPolicy = hash;
  offerDomains([...new Set(limits.map((limit) => limit.domain))].sort());
  fill("policy-loaded", loaded_at && el("span", el("code", hash), ` · loaded ${new Date(loaded_at).toLocaleString()}`));
  fill("policy-body",
    table(["Limit", "Domain", "Key", "Quota", "Algorithm", "When over"], limits.slice(0, mostRows).map((limit) => [
      el("span", limit.name, " ", limit.shadow && badge("neutral", "shadow")),
      limit.domain,
      limit.key.length ? el("code", limit.key.join(", ")) : "everyone",
      rate(limit),
      limit.algorithm.replace("_", " "),
      limit.ladder.join(" → "),
    ])),
    limits.length > mostRows && el("p.quiet", `The files hold ${counted(limits.length - mostRows, "more limit")}.`),
    ...warnings.map((warning) => el("p.notice.delay", warning)),
    ...files.map(({ name, text }) => el("details", el("summary", el("code", name)), el("pre", text))));
}

async function refresh() {
  // A hidden tab asks nothing, so that the other replicas stop sending their figures.
  if (document.hidden) return document.addEventListener("visibilitychange", refresh, { once: true });
  try {
    const [status, live] = await Promise.all([ask("status"), ask("live")]);
    if (status.policy.hash !== shownPolicy) showPolicy(await ask("policy"));
    showHealth(status, live.missing);
    showSignals(status);
    showTraffic(live);
    heard = new Date();
    main.hidden = false;
    main.classList.remove("stale");
    await refreshDetails();
  } catch (error) {
    if (error instanceof Problem && error.status === 401) return askForToken();
    showSilence(explain(error), heard);
    main.classList.add("stale");
  }
  setTimeout(refresh, refreshMs);
}

const refreshDetails = () => Promise.all([refreshLookUp(), refreshEntries()]);
afterEachChange(refreshDetails);

function askForToken() {
  warn();
  fill("health");
  /** @type {HTMLDialogElement} */ (byId("change")).close();
  main.hidden = true;
  byId("token-refused").hidden = !dropToken();
  byId("sign-in").hidden = false;
  tokenInput.focus();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  keepToken(tokenInput.value);
  tokenInput.value = "";
  byId("sign-in").hidden = true;
  refresh();
};

refresh();
