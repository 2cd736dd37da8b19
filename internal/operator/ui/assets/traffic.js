// @ts-check
/** @import {Caller, LimitSeries, Live, Result, Series} from "./api.js" */
import { peak, points, roundUp, shape, stackedChart, sum, verdicts } from "./chart.js";
import { byId, compact, counted, el, fill, filled, keyed, percent } from "./dom.js";
import { lookUp } from "./lookup.js";
import { cause } from "./words.js";

/** @type {Record<Result, string>} */
const labels = { allow: "Allowed", delay: "Delayed", challenge: "Challenged", refuse: "Refused", failed: "Failed" };

/** How many of the latest points make the current rate. */
const recent = 5;

/** @param {Series} series @param {number} step @param {number} from @param {number} [to] */
function rates(series, step, from, to) {
  return verdicts.map((verdict) => {
    const counts = series[verdict].slice(from, to);
    return sum(counts) / step / (counts.length || 1);
  });
}

/** The point of the chart that a mouse is on, or a finger is down on. */
let cursor = -1;

/** @param {Live} live */
export function showTraffic(live) {
  const chart = byId("chart");
  chart.onpointerleave = () => {
    cursor = -1;
    showTotals(live);
  };
  chart.onpointermove = (event) => {
    const box = chart.getBoundingClientRect();
    cursor = Math.min(Math.round(((event.clientX - box.left) / box.width) * (points - 1)), points - 1);
    showTotals(live);
  };
  showTotals(live);

  const partial = live.active_limits > live.limits.length;
  fill("limits-shown", partial ? `the ${live.limits.length} busiest of ${live.active_limits}` : "each limit’s own verdicts, 5 min");
  const domains = new Set(live.limits.map((limit) => limit.domain));
  const cards = live.limits.map((limit) => limitCard(limit, live.step_seconds, domains.size > 1));
  fill("limit-grid", ...cards, !cards.length && el("p.quiet", "No limit has applied to a call lately."));
  showCallers("most-refused", "refuse", live.most_refused);
  showCallers("heaviest", "allow", live.heaviest);
  showCallers("would-stop", "challenge", live.would_stop);
  byId("shadow").hidden = !live.would_stop.length;
}

/** @param {Live} live */
function showTotals({ verdicts: series, step_seconds: step, replicas }) {
  const at = cursor - (points - series.allow.length);
  const shown = at >= 0 ? rates(series, step, at, at + 1) : rates(series, step, -recent);
  fill("moment", at >= 0 ? `${(points - 1 - cursor) * step} s ago` : `calls a second on ${counted(replicas, "replica")}, last ${recent * step} s`);
  fill("rates", ...verdicts.map((verdict, i) => (verdict !== "failed" || sum(series.failed) > 0) &&
    el(`div.${verdict}`, el("dt", labels[verdict]), el("dd", compact(shown[i]), el("small", ` /s · ${percent(shown[i] / sum(shown) || 0)}`)))));

  const top = roundUp(Math.max(peak(series) / step, 2));
  const chart = stackedChart(series, top * step, "Verdicts over the last five minutes");
  const levels = [0, 0.5, 1].map((share) => {
    chart.prepend(shape("line", { x2: points, y1: 100 * share, y2: 100 * share }));
    const label = el("span.quiet.level", compact(top * share));
    label.style.bottom = `${100 * share}%`;
    return label;
  });
  const times = [5, 4, 3, 2, 1, 0].map((minutes) => {
    const label = el("span.quiet.time", minutes ? `−${minutes} min` : "now");
    label.style.left = `${100 - 20 * minutes}%`;
    label.style.translate = `${minutes === 5 ? 0 : minutes ? -50 : -100}%`;
    return label;
  });
  if (at >= 0) chart.append(shape("line", { class: "cursor", x1: cursor, x2: cursor, y2: 100 }));
  fill("chart", chart, ...levels, ...times);
}

/** @param {LimitSeries} limit @param {number} step @param {boolean} withDomain */
function limitCard({ domain, limit, shadow, verdicts: series }, step, withDomain) {
  const totals = verdicts.map((verdict) => sum(series[verdict]));
  const commonest = totals.indexOf(Math.max(1, ...totals.slice(1)), 1);
  const outcome = commonest < 0
    ? el("span.quiet", "all allowed")
    : el(`span.quiet.toned.${verdicts[commonest]}`, `${percent(totals[commonest] / sum(totals))} ${labels[verdicts[commonest]].toLowerCase()}`);
  const title = el("h3.clipped", limit);
  title.title = limit;
  return el("article",
    el("div.pair", title, el("span.quiet.toned", `${compact(sum(rates(series, step, -recent)))}/s`)),
    el("div.pair", outcome, el("span.quiet.clipped", [withDomain && domain, shadow && "shadow"].filter(Boolean).join(" · "))),
    stackedChart(series, peak(series), `Verdicts of ${limit}`));
}

/** @param {string} id @param {Result} tone @param {Caller[]} callers */
function showCallers(id, tone, callers) {
  const rows = callers.map((caller) => {
    const button = el(`button.pair.${tone}`,
      el("code.clipped", caller.name), tone !== "allow" && el("span.quiet.clipped.reason", cause(caller.reason ?? "")), el("span", compact(caller.calls)));
    button.title = `Look up ${caller.name} in ${caller.domain}`;
    button.onclick = () => lookUp(caller);
    return keyed(caller.id, el("li", filled(button, caller.calls / callers[0].calls)));
  });
  fill(id, ...rows, !rows.length && el("li.quiet", "Nobody."));
}
