// One cell's picture and caption, and the heading of a gallery.

import { element } from "./dom.js";
import { QUEUE } from "./model.js";
import { badge, byKeysOrTouch, capital, confidence, number, some } from "./words.js";

/** Every picture shows the same number of micrometres, so equal sizes on the page mean one scale. */
export function picture(specimen, cell, outlines) {
  const layer = (file) => element("img", { src: specimen.pictureAddress(cell, file), alt: "", draggable: "false" });
  return element("div.picture", {}, layer("picture.jpg"), outlines && layer("outline.svg"));
}

export function tile(specimen, cell, outlines) {
  const cellClass = specimen.classOf(cell);
  const runnerUp = specimen.classes.get(cell.runner_up);
  const sureness = cell.reviewer
    ? element("span.confirmed", {}, "✓")
    : element("span", {}, confidence(cell.confidence));
  const reason = cell.awaiting ? cell.referral : cell.exclusion;
  const words = [
    cellClass.name,
    cell.reviewer && `decided by ${cell.reviewer}`,
    runnerUp && `or ${runnerUp.name}`,
    reason,
  ];
  const description = `Cell ${cell.id}: ${words.filter(Boolean).join(", ")}`;
  return element(
    "div.tile",
    { id: `cell-${cell.id}`, role: "option", draggable: "true", "aria-label": description, title: description },
    picture(specimen, cell, outlines),
    element("span.tick"),
    !cell.awaiting && cell.exclusion && element("div.left-out", {}, capital(cell.exclusion)),
    element("div.caption", { "data-label": cellClass.label }, element("span.name", {}, cellClass.brief), sureness),
    cell.awaiting && element("div.runner-up", {}, runnerUp ? `or ${runnerUp.brief.toLowerCase()}` : "no runner-up"),
    cell.awaiting && element(cell.loud ? "div.reason.urgent" : "div.reason", {}, capital(cell.referral)),
  );
}

export function heading(specimen, { id, name, cellClass, cells }) {
  const confirmed = cells.filter((cell) => cell.reviewer).length;
  const notes = {
    [QUEUE]:
      cells.length > 0 &&
      byKeysOrTouch("Press a class key, or Enter to accept the suggestion", "Tap a class below, or Accept"),
    [cellClass?.id]: confirmed ? `${number(confirmed)} confirmed` : "least confident first",
  };
  const title = element("h2", {}, cellClass && badge(cellClass), name, element("span.tally", {}, number(cells.length)));
  const done = specimen.summary.signature
    ? `Signed by ${specimen.summary.signature.name}.`
    : `Nothing is waiting. Look over the ${some(specimen.cells.size, "cell")} below, then sign.`;
  return element(
    "div.heading",
    { role: "presentation", "data-drop": cellClass?.id },
    element("div", {}, title, element("span.muted", {}, notes[id])),
    !cells.length && element("p.all-done", {}, `✓ ${done}`),
  );
}
