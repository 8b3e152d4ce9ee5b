// The selected cell, large, with all that is known of it.

import { canBePutBack } from "./commands.js";
import { byId, element, hasLoaded, refill, visiblePart } from "./dom.js";
import { pinToSelected } from "./pinning.js";
import { picture } from "./tile.js";
import { badge, byKeysOrTouch, capital, confidence, some } from "./words.js";

const SHOWN_UM = 24; // the middle of the stored picture, which still holds a large monocyte
const DWELL_MS = 200; // fast hands pass over many cells, and each close-up opens a file

export class Inspector {
  #node = byId("inspector");
  #cell = null;

  constructor(page) {
    const { specimen, selection, gallery, stage } = page;
    let drawn;
    const draw = () => {
      this.#cell = selection.foremost;
      drawn = about();
      refill(this.#node, this.#cell ? aboutSelection(page) : hint());
    };
    // Most changes are to other cells, and drawing again would blur the close-up for a moment.
    const about = () => JSON.stringify([selection.cells, specimen.summary.findings, specimen.cells.size]);
    specimen.addEventListener("change", () => about() === drawn || draw());
    for (const source of [selection, stage]) source.addEventListener("change", draw);
    gallery.addEventListener("outlines", draw);
    draw();
  }

  /** Whether most of the cell's large picture is on the screen. */
  shows(cell) {
    if (cell.id !== this.#cell?.id) return false;
    const frame = this.#node.querySelector(".close-up");
    const { top, bottom } = visiblePart(frame);
    return hasLoaded(frame.querySelector("img")) && bottom - top > 0.8 * frame.offsetHeight;
  }
}

function aboutSelection(page) {
  const { specimen, selection, gallery, viewer, stage, commands } = page;
  const { cells } = selection;
  const cell = selection.foremost;
  const cellClass = specimen.classOf(cell);
  const these = cells.length > 1 ? ` ${cells.length}` : "";
  const outOrBack = cells.every(canBePutBack) ? `Put${these} back` : `Take${these} out`;
  const isClump = cells.length === 1 && cell.clump;
  const action = (caption, key, act) =>
    element(
      "button",
      { onclick: () => commands.inTurn(act), "data-focus": key },
      caption,
      element("kbd", { "aria-hidden": "true" }, key),
    );
  return [
    closeUp(specimen, cell, gallery.outlines),
    element(
      "div.about",
      {},
      element(
        "h2",
        {},
        cells.length > 1 ? `${some(cells.length, "cell")} selected` : [badge(cellClass), cellClass.name],
      ),
      element(
        "dl",
        {},
        facts(specimen, cell).flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]),
      ),
    ),
    element(
      "div.cell-actions",
      {},
      isClump && action("Add its cells", "A", () => viewer.toggleAdding()),
      !(isClump && viewer.isEmptyClump(cell)) && action(`Accept${these}`, "Enter", () => commands.accept()),
      !viewer.isOpen && !isClump && action("In context", "V", () => stage.show(viewer)),
      cells.length === 1 && action("Pin a feature", "J", () => pinToSelected(page)),
      action(outOrBack, "Del", () => commands.takeOutOrPutBack()),
    ),
  ];
}

/** The stored picture shows at once. The original, if it is finer and still at hand, is then laid over it. */
function closeUp(specimen, cell, outlines) {
  const layers = picture(specimen, cell, outlines);
  layers.style.scale = specimen.vocabulary.picture_um / SHOWN_UM;
  const sharpen = () => {
    if (!layers.isConnected) return;
    const src = specimen.pictureAddress(cell, "close-up.jpg");
    const sharp = element("img", { src, alt: "", draggable: "false", onload: () => layers.firstChild.after(sharp) });
  };
  if (specimen.sources[cell.source].close_ups) setTimeout(sharpen, DWELL_MS);
  const scaleBar = element("span.scale-bar", {}, "5 µm");
  scaleBar.style.width = `${(100 * 5) / SHOWN_UM}%`;
  return element("div.close-up", {}, layers, scaleBar);
}

function facts(specimen, cell) {
  const suggested = specimen.classes.get(cell.suggested);
  const source = specimen.sources[cell.source];
  const pinned = specimen.summary.findings.filter((finding) => finding.cell === cell.id);
  return [
    ["Suggested", suggested ? `${suggested.name}, ${confidence(cell.confidence)}` : "Nothing: added in review"],
    ["Runner-up", specimen.classes.get(cell.runner_up)?.name],
    ["Referred", cell.referral && capital(cell.referral)],
    ["Decided by", cell.reviewer],
    ["Shows", pinned.map(({ text }) => text).join(", ")],
    ["Not counted", cell.exclusion && capital(cell.exclusion)],
    [`Cell ${cell.id}`, source.name],
  ].filter(([, value]) => value);
}

function hint() {
  const advice = byKeysOrTouch(
    "Click a cell or press an arrow key, then give it a class with its key or the buttons below.",
    "Tap a cell, or tick several, then tap a class below.",
  );
  return element("div.hint", {}, element("h2", {}, "No cell selected"), element("p", {}, advice));
}
