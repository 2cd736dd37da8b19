// @ts-check
/** @import {Policy, Status} from "./api.js" */
import { ask, dropToken, keepToken, Unauthorized } from "./api.js";
import { badge, byId, counted, el, exact, fill, signalTone, table } from "./dom.js";
import { offerDomains } from "./lookup.js";
import { showTraffic } from "./traffic.js";

const refreshMs = 2000;
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const tokenInput = /** @type {HTMLInputElement} */ (byId("token"));

/** The hash of the policy that is shown. @type {string | undefined} */
let shownPolicy;

/** @param {(string | false | undefined)[]} troubles */
function warn(...troubles) {
  const text = troubles.filter(Boolean).join("\n");
  // Rewriting an alert would have it read aloud again.
  if (byId("trouble").textContent !== text) fill("trouble", text);
  byId("trouble").hidden = !text;
}

/** @param {Status} status */
function showStatus({ replica, store, policy, overrides, bans, signals }) {
  fill("scope", "Traffic of one replica only: ", el("code", replica));
  fill("health",
    badge("neutral", `${counted(overrides, "override")} · ${counted(bans, "ban")}`),
    badge(policy.last_error ? "refuse" : "neutral", `policy ${policy.hash.slice(0, 8) || "not loaded"}`),
    badge(store.healthy ? "allow" : "refuse", `${store.kind === "redis" ? "Redis" : "Memory store"} ${store.healthy ? "healthy" : "out of reach"}`));
  warn(
    !store.healthy && `The store is out of reach, so limits follow on_store_failure. ${store.error ?? ""}`,
    policy.last_error && `The latest policy was rejected, and the last good one stays in force:\n${policy.last_error}`);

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
    table(["Domain", "Limit", "Key", "Quota", "Algorithm", "When over"], limits.slice(0, mostRows).map((limit) => [
      limit.domain,
      el("span", limit.name, " ", limit.shadow && badge("neutral", "shadow")),
      limit.key.length ? el("code", limit.key.join(", ")) : "everyone",
      `${exact(limit.quota)} per ${limit.per}`,
      limit.algorithm.replace("_", " "),
      limit.ladder.join(" → "),
    ])),
    limits.length > mostRows && el("p.quiet", `The files hold ${counted(limits.length - mostRows, "more limit")}.`),
    ...warnings.map((warning) => el("p.toned.delay.fault", warning)),
    ...files.map(({ name, text }) => el("details", el("summary", el("code", name)), el("pre", text))));
}

async function refresh() {
  try {
    const [status, live] = await Promise.all([ask("status"), ask("live")]);
    if (status.policy.hash !== shownPolicy) showPolicy(await ask("policy"));
    showStatus(status);
    showTraffic(live);
    main.hidden = false;
  } catch (error) {
    if (error instanceof Unauthorized) return askForToken();
    warn(`Weir does not answer, so what is shown is out of date. ${/** @type {Error} */ (error).message}`);
  }
  setTimeout(refresh, refreshMs);
}

function askForToken() {
  warn();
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
