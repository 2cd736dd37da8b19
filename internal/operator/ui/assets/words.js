// @ts-check
// How the page words what the API gives.
/** @import {Attribute, Entry} from "./api.js" */
import { exact } from "./dom.js";

/** @param {Attribute[]} attributes */
export const spell = (attributes) =>
  attributes.map(({ key, value }) => `${key}=${/^[^\s"]+$/.test(value) ? value : JSON.stringify(value)}`).join(" ");

/** A time on the reader's clock, with its date unless that is today. @param {string} text */
export function moment(text) {
  const time = new Date(text);
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(undefined, today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}

/** @param {Entry} entry */
export const until = ({ expires }) => (expires ? `until ${moment(expires)}` : "with no end");

/** Whom an entry is for. The store holds only a hash of that. @param {Entry} entry */
export function whom({ key, name, by = [], shared, id }) {
  if (key) return spell(key);
  return name ?? (shared ? "everyone" : `${by.join(", ") || "key"} #${id.slice(0, 8)}`);
}

/** Which calls a ban refuses. @param {Entry} ban */
export const reach = ({ limit, limits }) => (limit ? `calls counted by ${limits?.join(", ") ?? limit}` : "every call");

/** @param {{quota: number, per: string, concurrent?: boolean}} limit */
export const rate = ({ quota, per, concurrent }) => `${exact(quota)} ${concurrent ? "at once" : `per ${per}`}`;

/** What gave a verdict. @param {string} reason */
export const cause = (reason) =>
  new Map([["ban", "an operator’s ban"], ["deny", "the deny list"], ["oversized", "the call’s size"]]).get(reason) ?? reason;

/** The first few of a list. @param {string[]} names */
export const some = (names) => (names.length > 4 ? `${names.slice(0, 3).join(", ")} and ${names.length - 3} more` : names.join(", "));
