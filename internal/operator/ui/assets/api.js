// @ts-check
// The admin API, as api/openapi.yaml describes it.

/**
 * @typedef {"allow" | "delay" | "challenge" | "refuse"} Verdict
 * @typedef {Verdict | "failed"} Result
 * @typedef {Record<Result, number[]>} Series
 * @typedef {{key: string, value: string}} Attribute
 * @typedef {{id: string, domain: string, name: string, calls: number, reason?: string, attributes: Attribute[], incomplete?: boolean}} Caller
 * @typedef {{domain: string, limit: string, shadow: boolean, verdicts: Series}} LimitSeries
 * @typedef {{step_seconds: number, verdicts: Series, limits: LimitSeries[], active_limits: number,
 *   heaviest: Caller[], most_refused: Caller[], would_stop: Caller[], replicas: number, missing: string[]}} Live
 * @typedef {{domain: string, signal: string, of?: string, value: string, available: boolean, detail: string}} Signal
 * @typedef {{hash: string, loaded_at?: string, last_error?: string}} PolicyStatus
 * @typedef {"rejected" | "unreachable" | "slow" | "evicting"} StoreProblem
 * @typedef {{name: string, self?: boolean, policy_hash: string, policy_rejected?: boolean, store_problem?: StoreProblem,
 *   store_detail?: string, reported_at: string, silent?: boolean}} Replica
 * @typedef {{replicas: Replica[], store: {kind: string, problem?: StoreProblem, error?: string}, policy: PolicyStatus,
 *   overrides: number, bans: number, signals: Signal[], drift?: {domain: string, message: string}[]}} Status
 * @typedef {{domain: string, name: string, key: string[], quota: number, per: string, concurrent?: boolean, algorithm: string,
 *   ladder: string[], shadow: boolean}} Limit
 * @typedef {PolicyStatus & {warnings: string[], limits: Limit[], files: {name: string, text: string}[]}} Policy
 * @typedef {{id: string, limit: string, limits?: string[], by?: string[], name?: string, key?: Attribute[], shared?: boolean,
 *   ladder?: boolean, quota?: number, note?: string, set_at?: string, expires?: string, orphaned?: boolean, replaces?: Entry,
 *   target?: Target}} Entry the page adds the target that a look-up found it by
 * @typedef {{entries: Entry[], next?: string, warning?: string}} Listing
 * @typedef {{changed: Entry[], kept?: Entry[], cleared?: Attribute[], warnings?: string[], undo?: string}} Changes
 * @typedef {{id: string, limit: string, key: Attribute[], shared: boolean, assuming?: Attribute[], verdict: Verdict, shadow: boolean,
 *   quota: number, per: string, concurrent?: boolean, capacity: number, used: number, held: number, reset_seconds: number,
 *   banned_seconds: number, override?: Entry, ban?: Entry}} Counter
 * @typedef {{verdict: Verdict | "ban", shadow: boolean}} Stop
 * @typedef {Stop & {of: Attribute, shared: boolean, limit: string, degraded: boolean, first: string, last: string, calls: number,
 *   used: number, capacity: number, cost: number, banned_until?: string, signals?: Record<string, string>}} HistoryEntry
 * @typedef {{entries: HistoryEntry[], gaps: {from: string, to: string}[]}} History
 * @typedef {{attribute: string, affects?: string[], unchecked?: string[]}} Assumption
 * @typedef {{at: string, verdict: Verdict | "unknown", assuming?: Attribute[], reason?: string, retry_after_seconds: number, allow_listed: boolean,
 *   degraded: boolean, unseen: boolean, latest?: HistoryEntry, history: "complete" | "incomplete" | "unavailable" | "off",
 *   bans: Entry[], overrides: Entry[], assumed: Assumption[], signals?: Record<string, string>, counters: Counter[], unread?: number}} Inspection
 * @typedef {{domain: string, attributes: Attribute[], limit?: string}} Target
 * @typedef {{for: string, note: string}} Terms
 * @typedef {Partial<Target & Terms & {ids: string[], overrides: (Target & Terms & {quota: number})[], dry_run: boolean, token: string}>} Request
 * @typedef {{status: Status, live: Live, policy: Policy, lookup: Inspection, why: History, undo: {done: boolean},
 *   "bans?page_size=1000": Listing, "overrides?page_size=1000": Listing}
 *   & Record<"reset" | "bans" | "bans/remove" | "overrides" | "overrides/remove", Changes>} Replies
 */

const tokenKey = "weir-admin-token";
const timeoutMs = 6000;

/** A request that failed. Its status is 0 if nothing that Weir sent came back. */
export class Problem extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Words a failure for the operator.
 * @param {unknown} error
 * @param {boolean} [changing] whether the request was to change something
 */
export function explain(error, changing = false) {
  if (!(error instanceof Problem)) {
    reportError(error);
    return "The page has met a fault. Reload it.";
  }
  const unsure = changing ? " The change may not have been made, and is safe to repeat." : "";
  if (error.status === 0) return `Weir does not answer. If you reach it through a port-forward, check that.${unsure}`;
  if (error.message.startsWith("the shared store is unavailable")) return `Redis does not answer.${unsure}`;
  return error.message.replace(/^\p{Ll}(?!\S*[_=])/u, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".");
}

/** @param {string} token */
export const keepToken = (token) => sessionStorage.setItem(tokenKey, token.trim());

/** Forgets the token, and reports whether there was one. */
export function dropToken() {
  const had = sessionStorage.getItem(tokenKey) !== null;
  sessionStorage.removeItem(tokenKey);
  return had;
}

/**
 * @template {keyof Replies} Path
 * @param {Path} path
 * @param {Request} [body]
 * @returns {Promise<Replies[Path]>}
 */
export async function ask(path, body) {
  const token = sessionStorage.getItem(tokenKey);
  // fetch would throw on a header that no token can be.
  if (token && /[^ -~]/.test(token)) throw new Problem(401, "the admin token is wrong");
  let response, reply;
  try {
    response = await fetch(`v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", "Weir-Operator": "live page", ...(token && { Authorization: `Bearer ${token}` }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(timeoutMs),
    });
    reply = await response.json();
  } catch {
    throw new Problem(0, "no answer");
  }
  if (!response.ok) throw new Problem(reply.error ? response.status : 0, String(reply.error));
  return reply;
}
