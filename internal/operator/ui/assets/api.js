// @ts-check
// The admin API, as api/openapi.yaml describes it.

/**
 * @typedef {"allow" | "delay" | "challenge" | "refuse"} Verdict
 * @typedef {Record<Verdict, number[]>} Series
 * @typedef {{key: string, value: string}} Attribute
 * @typedef {{domain: string, name: string, calls: number, reason?: string, attributes: Attribute[]}} Caller
 * @typedef {{domain: string, limit: string, shadow: boolean, verdicts: Series}} LimitSeries
 * @typedef {{step_seconds: number, verdicts: Series, limits: LimitSeries[], active_limits: number,
 *   heaviest: Caller[], most_refused: Caller[]}} Live
 * @typedef {{domain: string, signal: string, of?: string, value: string, available: boolean, detail: string}} Signal
 * @typedef {{hash: string, loaded_at?: string, last_error?: string}} PolicyStatus
 * @typedef {{replica: string, store: {kind: string, healthy: boolean, error?: string}, policy: PolicyStatus,
 *   overrides: number, bans: number, signals: Signal[]}} Status
 * @typedef {{domain: string, name: string, key: string[], quota: number, per: string, algorithm: string,
 *   ladder: string[], shadow: boolean}} Limit
 * @typedef {PolicyStatus & {warnings: string[], limits: Limit[], files: {name: string, text: string}[]}} Policy
 * @typedef {{note?: string, expires?: string}} Entry
 * @typedef {{limit: string, key: Attribute[], assuming?: Attribute[], verdict: Verdict, shadow: boolean, quota: number,
 *   per: string, capacity: number, used: number, remaining: number, reset_seconds: number, banned_seconds: number,
 *   override?: Entry, ban?: Entry}} Counter
 * @typedef {{verdict: Verdict, reason?: string, retry_after_seconds: number, allow_listed: boolean, degraded: boolean,
 *   signals?: Record<string, string>, counters: Counter[]}} Inspection
 * @typedef {{domain: string, attributes: Attribute[], limit?: string}} Target
 * @typedef {{status: Status, live: Live, policy: Policy, lookup: Inspection, reset: {changed: {limit: string}[]},
 *   "bans/remove": {changed: {limit: string}[]}}} Replies
 */

const tokenKey = "weir-admin-token";
const timeoutMs = 10_000;

export class Unauthorized extends Error {}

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
 * @param {Target} [body]
 * @returns {Promise<Replies[Path]>}
 */
export async function ask(path, body) {
  const token = sessionStorage.getItem(tokenKey);
  // fetch would throw on a header that no token can be.
  if (token && /[^ -~]/.test(token)) throw new Unauthorized();
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", "Weir-Operator": "live page", ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(timeoutMs),
  });
  const reply = await response.json();
  if (!response.ok) throw new (response.status === 401 ? Unauthorized : Error)(reply.error);
  return reply;
}
