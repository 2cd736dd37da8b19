// @ts-check
// The header, the banner and the list of replicas.
/** @import {Replica, Status, StoreProblem} from "./api.js" */
import { badge, byId, counted, el, fill, keyed } from "./dom.js";
import { moment } from "./words.js";

/** @type {Record<StoreProblem, {label: string, tone: string}>} */
const problems = {
  rejected: { label: "refuses Weir", tone: "refuse" },
  unreachable: { label: "out of reach", tone: "refuse" },
  slow: { label: "slow", tone: "delay" },
  evicting: { label: "evicting", tone: "delay" },
};

/** @param {(string | false | undefined)[]} troubles */
export function warn(...troubles) {
  const text = [...new Set(troubles.filter(Boolean))].join("\n");
  fill("trouble", text);
  byId("trouble").hidden = !text;
}

/** @param {string} hash */
const short = (hash) => hash.slice(0, 8) || "not loaded";

/** @param {Status} status @param {string[]} missing the replicas whose figures are lacking */
export function showHealth({ replicas, store, policy, drift = [] }, missing) {
  const heard = replicas.filter((replica) => !replica.silent);
  const troubled = heard.filter((replica) => replica.store_problem);
  const problem = store.problem ?? troubled[0]?.store_problem;
  const hashes = new Set(heard.map((replica) => replica.policy_hash));
  const rejecting = heard.filter((replica) => replica.policy_rejected);
  const names = (/** @type {Replica[]} */ some) => some.map((replica) => replica.name).join(", ");

  fill("health",
    badge(heard.length < replicas.length ? "delay" : "neutral",
      heard.length < replicas.length ? `${heard.length} of ${replicas.length} replicas heard` : counted(replicas.length, "replica")),
    badge(rejecting.length ? "refuse" : hashes.size > 1 ? "delay" : "neutral", hashes.size > 1 ? `${hashes.size} policies` : `policy ${short(policy.hash)}`),
    badge(problem ? problems[problem].tone : "allow", `${store.kind === "redis" ? "Redis" : "Memory store"} ${problem ? problems[problem].label : "healthy"}`));
  warn(
    problem && `${store.error ?? troubled[0].store_detail}${troubled.length < heard.length ? ` (on ${names(troubled)})` : ""}.`,
    missing.length > 0 && `The charts and lists lack the latest calls of ${missing.join(", ")}.`,
    hashes.size > 1 && "The replicas do not all have the same policy. That is usual for a minute after a change.",
    policy.last_error ? `The latest policy was rejected, and the last good one stays in force:\n${policy.last_error}`
      : rejecting.length > 0 && `The latest policy was rejected by ${names(rejecting)}, whose log says why.`);
  fill("drift", ...drift.map(({ domain, message }) => el("p.notice.delay", `In ${domain}, ${message}.`)));
  fill("replicas", ...replicas.map(replicaRow));
}

/** @param {Replica} replica */
function replicaRow({ name, self, policy_hash, policy_rejected, store_problem, silent, reported_at }) {
  let state = badge("allow", "healthy");
  if (policy_rejected) state = badge("refuse", "policy rejected");
  if (store_problem) state = badge(problems[store_problem].tone, `Redis ${problems[store_problem].label}`);
  if (silent) state = badge("delay", `silent since ${moment(reported_at)}`);
  return keyed(name, el("li.pair", el("span.clipped", el("code", name), self && el("span.quiet", " (this one)")), el("code.quiet.hash", short(policy_hash)), state));
}

/** Says that nothing on the page is current. @param {string} reason @param {Date} [heard] */
export function showSilence(reason, heard) {
  fill("health", badge("refuse", "No answer from Weir"));
  fill("replicas", el("li.quiet", "Unknown, while Weir does not answer."));
  warn(`${reason} ${heard ? `What is shown is from ${heard.toLocaleTimeString()}. ` : ""}The page keeps trying.`);
}
