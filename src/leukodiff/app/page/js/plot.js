// One class over time, with the 95% interval of each count.

import { element } from "/page/js/dom.js";
import { badge, moment } from "/page/js/words.js";
import { drawn } from "./shared.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [260, 120, 40, 248, 8, 100];
const day = (iso) => new Date(iso).toLocaleDateString(undefined, { dateStyle: "medium" });

export function plot(results, cellClass, unit) {
  const points = results
    .map((result) => ({ ...result, ...result.lines[cellClass.id]?.[unit] }))
    .filter(({ text }) => text);
  if (!points.length) return null;
  const [first, last] = [results[0].when, results.at(-1).when];
  const top = roundUp(Math.max(...points.map(({ high }) => high)));
  const x = (when) => LEFT + ((RIGHT - LEFT) * (new Date(when) - new Date(first))) / (new Date(last) - new Date(first));
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / top;
  const level = (value) => [
    drawn("path", { class: "grid", d: `M${LEFT - 8},${y(value)}H${RIGHT + 8}` }),
    drawn("text", { x: LEFT - 12, y: y(value) + 3, "text-anchor": "end" }, `${Number(value.toPrecision(3))}`),
  ];
  const mark = ({ when, value, low, high, text, interval, is_signed, specimen_id }) =>
    drawn(
      "g",
      {},
      drawn("title", {}, `${specimen_id}, ${moment(when)}: ${text} (${interval})`),
      drawn("path", { class: "interval", d: `M${x(when) - 3},${y(low)}h6m-3,0V${y(high)}m-3,0h6` }),
      drawn("circle", { class: is_signed ? "signed" : "", cx: x(when), cy: y(value), r: 3.5 }),
    );
  const picture = drawn(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${cellClass.plural} over time` },
    [0, top / 2, top].flatMap(level),
    drawn("text", { x: LEFT - 8, y: HEIGHT - 5 }, day(first)),
    drawn("text", { x: RIGHT + 8, y: HEIGHT - 5, "text-anchor": "end" }, day(last)),
    drawn("polyline", { class: "course", points: points.map(({ when, value }) => `${x(when)},${y(value)}`).join(" ") }),
    points.map(mark),
  );
  return element(
    "figure",
    { "data-label": cellClass.label },
    element("figcaption", {}, badge(cellClass), cellClass.plural),
    picture,
  );
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value);
}
