// The pane that shows a cell in its field or slide, and where a missed cell is added.

import { getJson } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { toast } from "./notices.js";
import { byKeysOrTouch } from "./words.js";

const AIMING = [
  "Click the missed cell, or pan it under the cross with the arrows. Then give it a class.",
  "Tap the missed cell, then tap its class.",
];
const PARTING = [
  "Click each cell of the clump and give it a class. Press Enter when all are added.",
  "Tap each cell of the clump, then its class. Tap Done when all are added.",
];

const holds = (box, { x, y }) => x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
const centreOf = (cell) => ({ x: cell.x + cell.width / 2, y: cell.y + cell.height / 2 });

export class Viewer {
  name = "Film";
  key = "V";
  node = byId("viewer-pane");
  decidesCells = true;
  adding = false;
  #clump = null; // the one whose cells are being added
  #film = null;
  #source = null; // as the server describes it, with its zones and whether its file is at hand
  #wanted = null;

  constructor({ specimen, selection, gallery, commands, stage }) {
    Object.assign(this, { specimen, selection, commands, stage });
    stage.add(this);
    byId("source").addEventListener("change", ({ target }) => {
      selection.clear();
      this.#show(Number(target.value));
    });
    byId("fit").addEventListener("click", () => this.#film?.fit());
    byId("add").addEventListener("click", () => commands.inTurn(() => this.toggleAdding()));
    byId("gallery").addEventListener("dblclick", ({ target }) => {
      if (!target.matches(".tick") && gallery.cellAt(target) && selection.current) stage.show(this);
    });
    specimen.addEventListener("change", () => this.isOpen && this.#film?.drawCells());
    selection.addEventListener("change", () => this.isOpen && this.#follow());
  }

  get isOpen() {
    return this.stage.current === this;
  }

  async opened() {
    const { sources } = this.specimen;
    if (byId("source").length !== sources.length) {
      fill(
        byId("source"),
        sources.map(({ name }, value) => element("option", { value }, name)),
      );
    }
    const cell = this.selection.foremost;
    this.#wanted = cell?.source ?? this.#source?.index ?? 0;
    const shown = this.#show(this.#wanted, cell);
    if (this.selection.ids.size > 1) this.selection.only(cell); // the others would be out of sight
    await shown;
  }

  closed() {
    this.#setAdding(false);
  }

  focus() {
    byId("map").focus();
  }

  shows(cell) {
    return this.isOpen && Boolean(this.#film?.shows(cell));
  }

  resize(steps) {
    this.#film?.zoom(steps);
  }

  pan(across, down) {
    this.#film?.pan(across, down);
  }

  /** Whether this is a clump in which nobody has added a cell. */
  isEmptyClump(cell) {
    const isInside = (other) => !other.suggested && other.source === cell.source && holds(cell, centreOf(other));
    return cell.clump && !this.specimen.ordered.some(isInside);
  }

  /** With a clump selected, adding goes on until it is turned off, and the clump is then selected again. */
  async toggleAdding() {
    const clump = this.adding ? this.#clump : this.selection.foremost?.clump && this.selection.foremost;
    const opening = this.stage.show(this);
    this.selection.clear(); // a class key is now meant for the missed cell, however long the film takes to open
    await opening;
    if (!this.isOpen || !this.#source) return;
    if (this.#source.problem) return toast("Adding a cell needs the original picture or slide.");
    if (clump && !this.adding) this.#film.zoomTo(clump, 1);
    this.#setAdding(!this.adding, clump);
    if (clump && !this.adding) this.selection.offer(this.specimen.cells.get(clump.id));
    this.focus();
  }

  async addAtCross(cellClass) {
    const { cross, showsCells } = this.#film;
    if (!cross) return toast("The cross is off the screen. Put it on the cell first.");
    if (!showsCells) return toast("Zoom in until you can see the cell, then give it a class.");
    if (!this.#clump) this.#setAdding(false);
    await this.commands.add(cellClass, this.#source.index, cross);
  }

  #setAdding(adding, clump) {
    this.adding = byId("add").ariaPressed = adding;
    this.#clump = (adding && clump) || null;
    byId("add").firstChild.textContent = this.#clump ? "Done " : "Add a missed cell ";
    const note = adding ? byKeysOrTouch(...(this.#clump ? PARTING : AIMING)) : this.#source?.problem;
    Object.assign(fill(byId("viewer-note"), note), { hidden: !note, className: adding ? "note" : "warning" });
    if (!adding) return this.#film?.removeCross();
    this.selection.clear();
    this.#film.putCross();
  }

  #follow() {
    const { current } = this.selection;
    if (current && current.source !== this.#wanted) this.#show(current.source, current);
    else if (this.#source?.index === this.#wanted) this.#film.keepInView(current);
  }

  async #show(index, cell) {
    this.#wanted = index;
    const slow = setTimeout(() => toast("Checking that the file is the one that was counted…"), 700);
    try {
      const [{ Film }, source] = await Promise.all([
        import("./film.js"),
        getJson(`${this.specimen.address}/sources/${index}`),
      ]);
      if (this.#wanted !== index || !this.isOpen) return;
      this.#film ??= new Film(this.specimen, this.selection, (point, clicked) => this.#click(point, clicked));
      this.#source = source;
      byId("source").value = index;
      this.#setAdding(false);
      this.#film.show(source, this.selection.current ?? cell);
    } catch (error) {
      toast(error.message);
      this.stage.home();
    } finally {
      clearTimeout(slow);
    }
  }

  #click(point, cell) {
    this.focus();
    if (this.adding) return this.#film.putCross(point);
    this.selection.only(cell);
    if (cell && !this.#film.showsCells) this.#film.zoomTo(cell);
  }
}
