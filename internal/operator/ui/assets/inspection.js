// @ts-check
// What a look-up shows.
/** @import {Assumption, Counter, History, Inspection, Stop, Target} from "./api.js" */
import { ban, override, reset } from "./change.js";
import { badge, counted, duration, el, exact, filled, keyed, signalTone, table } from "./dom.js";
import { entryRow } from "./entries.js";
import { cause, moment, rate, some, spell } from "./words.js";

const recentStops = 5;
const mostStops = 200;

/** @param {Target} who @param {Inspection} inspection @param {History} [history] */
export function inspectionView(who, inspection, history) {
  const { degraded, unseen, unread, signals = {}, counters, bans, overrides, assumed } = inspection;
  const entries = [...bans, ...overrides].map((entry) => entryRow({ ...entry, target: who }));
  return [
    keyed("summary", el("div.summary",
      el("dl", el("dt", "Last stopped"), latestView(inspection), el("dt", "Next call"), nextView(inspection),
        Object.keys(signals).length > 0 && el("dt", "Signals"),
        Object.keys(signals).length > 0 && el("dd", ...Object.entries(signals).map(([name, value]) => badge(signalTone(value), `${name}: ${value}`)))),
      el("div.actions", reset(who, counters), ban(who)))),
    degraded && el("p.notice.refuse", "The store did not answer, so these are one replica’s figures. They may lack use and bans."),
    unseen && el("p.notice.delay", "Weir holds nothing of this caller. If they have called lately, check the values."),
    Boolean(unread) && el("p.notice.delay", `${counted(unread ?? 0, "more counter")} could not be shown. Give more attributes.`),
    entries.length > 0 && keyed("entries", el("ul.rows.entries", ...entries)),
    keyed("counters", counters.length ? countersView(who, counters) : el("p.quiet", "No limit applies to these attributes.")),
    assumed.length > 0 && keyed("assumed", el("div#assumed", el("h3", "Not given"), el("ul.quiet", ...assumed.map(assumptionView)))),
    history && keyed("history", historyView(history)),
  ];
}

/** @param {Stop} stop */
const verdictOf = ({ verdict, shadow }) => (shadow ? badge("neutral", `would ${verdict}`) : badge(verdict === "ban" ? "refuse" : verdict, verdict));

/** @param {Inspection} inspection */
function latestView({ latest, history, at }) {
  if (!latest) {
    return el("dd.quiet", {
      complete: "Not in the last day.",
      incomplete: "Not on record, but a flood has left gaps in the last day.",
      unavailable: "Unknown, since the history cannot be read.",
      off: "Unknown, since no history is kept.",
    }[history]);
  }
  const ago = duration(Math.max(Math.round((Date.parse(at) - Date.parse(latest.last)) / 1000), 0));
  return el("dd", verdictOf(latest), el("span", "by ", el("b", cause(latest.limit)), `, ${ago} ago`, latest.shared && `, of any caller with this ${latest.of.key}`));
}

/** @param {Inspection} inspection */
function nextView({ verdict, reason, retry_after_seconds: wait, assuming, allow_listed, assumed }) {
  if (verdict === "unknown") {
    return el("dd", badge("delay", verdict), reason && el("span", "since ", el("b", cause(reason)), " cannot be checked with these attributes"));
  }
  const unsure = verdict === "allow" && !allow_listed && assumed.length > 0;
  const waits = wait > 0 && reason !== "ban" && reason !== "deny";
  return el("dd", badge(unsure ? "neutral" : verdict, verdict), el("span",
    reason && "because of ", reason && el("b", cause(reason)), waits && `, for ${duration(wait)}`,
    assuming && ", if ", assuming && el("code", spell(assuming)),
    allow_listed && "because of the allow list",
    unsure && "as far as could be checked"));
}

/** @param {Assumption} assumption */
const assumptionView = ({ attribute, affects, unchecked }) => el("li", el("code", attribute),
  affects && ` has a say in ${some(affects)}.`, unchecked && ` ${affects ? "It is" : "is"} needed to check ${some(unchecked)}.`);

/** @param {Target} who @param {Counter[]} counters */
function countersView(who, counters) {
  const unused = counters.filter((c) => c.assuming && !c.used && c.verdict === "allow" && !c.override);
  const others = counters.filter((counter) => !unused.includes(counter));
  return el("div#counters", others.length > 0 && countersTable(who, others, counters),
    unused.length > 0 && el("details", el("summary", `${counted(unused.length, "unused limit")} on other calls`), countersTable(who, unused, counters)));
}

/** @param {Target} who @param {Counter[]} shown @param {Counter[]} counters */
function countersTable(who, shown, counters) {
  return table(["Limit", "Verdict", "Key", "Used", "Resets in", ""], shown.map((counter) => {
    const { limit, key, verdict, shadow, used, held, capacity, assuming } = counter;
    // The counter that everyone shares is named by its limit alone.
    const target = { domain: who.domain, attributes: key.length ? who.attributes : [], limit };
    return [
      el("div", limit, el("div.quiet", [rate(counter), counter.override && "overridden", shadow && "shadow", assuming && `if ${spell(assuming)}`].filter(Boolean).join(" · "))),
      verdictOf({ verdict: counter.banned_seconds ? "ban" : verdict, shadow: shadow && verdict !== "allow" }),
      el("span", key.length ? el("code", spell(key)) : "everyone", " ", counter.shared && badge("delay", "shared")),
      el(`div.use.${verdict}`, filled(el("span.meter"), used / capacity), `${exact(used)} of ${exact(capacity)}`, held > 0 && `, ${exact(held)} held`),
      counter.ban && !counter.ban.expires ? "never" : used || counter.banned_seconds ? duration(counter.reset_seconds) : "–",
      el("div.actions", reset(target, counters), override(target, counter), !shadow && ban(target)),
    ];
  }), shown.map(({ id }) => id));
}

/** @param {History} history */
function historyView({ entries, gaps }) {
  /** @param {History["entries"]} stops */
  const rows = (stops) => table(["When", "Verdict", "Limit", "Calls", "Used", "Signals"], stops.map((stop) => [
    stop.first === stop.last ? moment(stop.last) : `${moment(stop.first)} to ${new Date(stop.last).toLocaleTimeString()}`,
    verdictOf(stop),
    el("div", cause(stop.limit), el("div.quiet", [
      stop.shared && `any caller with this ${stop.of.key}`, stop.banned_until && `until ${moment(stop.banned_until)}`, stop.degraded && "decided without Redis",
    ].filter(Boolean).join(" · "))),
    exact(stop.calls),
    stop.capacity || stop.used ? `${exact(stop.used)} of ${exact(stop.capacity)}, cost ${exact(stop.cost)}` : "–",
    el("span.quiet", Object.entries(stop.signals ?? {}).map(([name, value]) => `${name}: ${value}`).join(", ") || "–"),
  ]));
  const older = entries.slice(recentStops, mostStops);
  return el("div#history", el("h3", "History of the last day"),
    entries.length ? rows(entries.slice(0, recentStops)) : el("p.quiet", "No stopped call is on record."),
    older.length > 0 && el("details", el("summary", `${older.length} earlier`), rows(older)),
    entries.length > mostStops && el("p.quiet", "weir ctl why lists the rest."),
    ...gaps.map(({ from, to }) => el("p.notice.delay", `Entries may be missing from ${moment(from)} to ${moment(to)}, when a flood filled the history.`)));
}
