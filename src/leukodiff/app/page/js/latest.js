// The strip of the latest cells, and correcting the marked one.

import { postJson } from "/page/js/api.js";
import { byId, element, fill } from "/page/js/dom.js";
import { toast } from "/page/js/notices.js";
import { haveName, reviewer } from "/page/js/reviewer.js";
import { picture } from "/page/js/tile.js";
import { capital } from "/page/js/words.js";
import { telling } from "./shared.js";

const SHOWN = 14;
const TO_SEE_MS = 400; // a key that comes sooner was meant for the cell before
const NO_CELLS = ["duplicate", "dust on the camera"];

export const isOwnCell = ({ exclusion }) => !NO_CELLS.includes(exclusion);

export class Latest {
  markedId = null;
  #cells = [];
  #movedAt = -Infinity; // when a new cell took the mark
  #ownRevision = 0;

  /** `inTurn(work)` runs work between two frames. */
  constructor(specimen, inTurn) {
    Object.assign(this, { specimen, inTurn });
    const button = (cellClass) =>
      element(
        "button",
        { onclick: () => this.correct(cellClass), title: cellClass.name, "data-label": cellClass.label },
        element("kbd", {}, cellClass.key.toUpperCase()),
        element("span", {}, cellClass.brief),
      );
    fill(byId("classes"), specimen.vocabulary.classes.map(button));
    byId("undo").addEventListener("click", () => this.undo());
    specimen.addEventListener("change", () => this.#update());
    this.#update();
  }

  step(by) {
    const next = this.#cells[this.#cells.findIndex(({ id }) => id === this.markedId) + by];
    if (next) this.#mark(next.id);
  }

  correct(cellClass) {
    if (this.markedId === null) return toast("No cell has been found yet.");
    if (performance.now() - this.#movedAt < TO_SEE_MS)
      return toast("A new cell came just then, so nothing was changed.");
    return this.#act({ do: "classify", cells: [this.markedId], classes: [cellClass.id] });
  }

  undo() {
    return this.#act({ do: "undo" });
  }

  async #act(action) {
    const { specimen } = this;
    const seen = specimen.revision;
    if (!(await haveName())) return;
    const send = async () => {
      if (action.cells && !isOwnCell(specimen.cells.get(action.cells[0]))) {
        return toast("A sharper view of that cell came just then, so nothing was changed.");
      }
      const since = specimen.revision;
      // Two quick keys are one person's, so the second does not clash with the first.
      const known = { reviewer: reviewer.name, run: specimen.run, seen: Math.max(seen, this.#ownRevision), since };
      const news = await postJson(`${specimen.address}/actions`, { ...action, ...known });
      this.#ownRevision = news.action ?? this.#ownRevision;
      if (news.revision !== since) specimen.update(news);
      if (news.said) toast(news.said);
    };
    await this.inTurn(telling(send));
  }

  #update() {
    const newest = this.#cells[0]?.id;
    this.#cells = [...this.specimen.cells.values()]
      .filter(isOwnCell)
      .sort((a, b) => b.id - a.id)
      .slice(0, SHOWN);
    const isMoving = this.#cells[0]?.id !== newest || !this.#cells.some(({ id }) => id === this.markedId);
    if (isMoving) this.#movedAt = performance.now();
    fill(
      byId("latest-cells"),
      this.#cells.map((cell) => this.#tile(cell)),
    );
    this.#mark(isMoving ? (this.#cells[0]?.id ?? null) : this.markedId);
    byId("undo").disabled = !this.specimen.summary.undoable.includes(reviewer.name);
  }

  #mark(id) {
    this.markedId = id;
    for (const tile of byId("latest-cells").children) {
      tile.ariaCurrent = Number(tile.dataset.cell) === id;
      if (tile.ariaCurrent === "true") tile.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
  }

  #tile(cell) {
    const cellClass = this.specimen.classOf(cell);
    const shown = picture(this.specimen, cell);
    if (cell.loud && !cell.reviewer)
      shown.append(element("div.left-out.loud", {}, capital(cell.referral ?? "possible blast")));
    else if (cell.exclusion) shown.append(element("div.left-out", { title: cell.exclusion }, "Not counted"));
    const sign = cell.reviewer ? element("span.confirmed", {}, "✓") : cell.awaiting && "?";
    const caption = element(
      "div.caption",
      { "data-label": cellClass.label },
      element("span.name", {}, cellClass.brief),
      sign,
    );
    return element("button", { onclick: () => this.#mark(cell.id), "data-cell": cell.id }, shown, caption);
  }
}
