// @ts-check
/** @import {Result, Series} from "./api.js" */

/** @type {Result[]} */
export const verdicts = ["allow", "delay", "challenge", "refuse", "failed"];

/** The length of a full series. A shorter one is drawn up to the right edge. */
export const points = 150;

/** @param {string} tag @param {Record<string, string | number>} attributes */
export function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

/** @param {Series} series */
export const peak = (series) => Math.max(1, ...series.allow.map((_, i) => sum(verdicts.map((verdict) => series[verdict][i]))));

/** Rounds up to a number whose half is round too. @param {number} value */
export function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/**
 * Stacks the verdicts, the sternest on top, in a box that is points - 1 wide and 100 high.
 * @param {Series} series
 * @param {number} top the count at the upper edge
 * @param {string} label
 */
export function stackedChart(series, top, label) {
  const chart = shape("svg", { viewBox: `0 0 ${points - 1} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label });
  const start = points - series.allow.length;
  /** @param {number[]} counts */
  const outline = (counts) => counts.map((count, i) => `${start + i},${(100 - (100 * count) / top).toFixed(1)}`);
  let floor = series.allow.map(() => 0);
  for (const verdict of verdicts.filter((verdict) => sum(series[verdict]) > 0)) {
    const roof = floor.map((count, i) => count + series[verdict][i]);
    chart.append(shape("path", { class: verdict, d: `M${[...outline(roof), ...outline(floor).reverse()].join("L")}Z` }));
    floor = roof;
  }
  return chart;
}
