// The small pieces of wording that several parts of the page share.

import { element } from "./dom.js";

export const number = (count) => count.toLocaleString("en");
export const some = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Rounded down, so that no cell claims to be certain. */
export const confidence = (share) => `${Math.min(99, Math.floor(100 * share))}%`;

/** The letters as well as the colour: colour alone never tells classes apart. */
export const badge = (cellClass) =>
  element("span.badge", { "data-label": cellClass.label, title: cellClass.name }, cellClass.short);

/** Advice for a keyboard, and for a tablet. The stylesheet shows the one that fits. */
export const byKeysOrTouch = (keys, touch) => [element("span.by-keys", {}, keys), element("span.by-touch", {}, touch)];

export function flagItem(flag) {
  const signs = { urgent: "!!", warning: "!", note: "i" };
  const sign = element("b", { role: "img", "aria-label": flag.severity }, signs[flag.severity]);
  return element(`li.flag.${flag.severity}`, {}, sign, element("span", {}, flag.message));
}
