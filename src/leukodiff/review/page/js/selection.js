// Which cells are selected, and which one the keyboard is on.

import { toast } from "./notices.js";

// How the selection came about. Only cells that were gathered one by one, or as a range, may leave the screen.
const OFFERED = "offered"; // by the page, as the next to decide
const POINTED = "pointed";
const GATHERED = "gathered";

export class Selection extends EventTarget {
  ids = new Set();
  #origin = OFFERED;
  #current = null;
  #anchor = null; // where a range starts

  constructor({ specimen }) {
    super();
    this.specimen = specimen;
    // A cell that someone else has changed is no longer the cell that was picked.
    specimen.addEventListener("change", ({ detail }) => {
      this.lost = detail.theirs.filter(({ id }) => this.ids.delete(id));
      if (detail.theirs.some(({ id }) => id === this.#current)) this.#current = null;
    });
  }

  get current() {
    return this.specimen.cells.get(this.#current);
  }

  get cells() {
    return [...this.ids].map((id) => this.specimen.cells.get(id)).filter(Boolean);
  }

  /** The selected cell that the inspector and the film show. */
  get foremost() {
    return this.ids.has(this.#current) ? this.current : this.cells.at(-1);
  }

  get isGathered() {
    return this.#origin === GATHERED && this.ids.size > 0;
  }

  offer(cell) {
    this.#start(cell, OFFERED);
  }

  only(cell) {
    this.#start(cell, POINTED);
  }

  clear() {
    this.offer(undefined);
  }

  /** A tick gathers ticked cells alone. */
  tick(cell) {
    this.#toggle(cell, this.isGathered ? this.cells : []);
  }

  /** Ctrl+click and Space also keep a cell that the reviewer has pointed at. */
  toggle(cell) {
    this.#toggle(cell, this.#origin === OFFERED ? [] : this.cells);
  }

  extendTo(cell) {
    const { ordered } = this.specimen;
    const [start, end] = [ordered.findIndex(({ id }) => id === this.#anchor), ordered.indexOf(cell)];
    if (start < 0) this.only(cell);
    else this.sweep(ordered.slice(Math.min(start, end), Math.max(start, end) + 1), cell);
  }

  /** Select many at a stroke, except those that need a look of their own. */
  sweep(cells, current) {
    const plain = cells.filter((cell) => !cell.own_look);
    if (plain.length < cells.length) toast("Likely blasts and clumps are left out: each takes a look of its own.");
    this.gather(plain, current);
  }

  gather(cells, current = cells[0]) {
    this.#set(cells, current, GATHERED);
  }

  /** Move the keyboard and leave the selection alone. */
  visit(cell) {
    if (this.#origin === OFFERED) this.#set([], cell, OFFERED);
    else this.gather(this.cells, cell);
  }

  #start(cell, origin) {
    this.#anchor = cell?.id;
    this.#set(cell ? [cell] : [], cell, origin);
  }

  #toggle(cell, kept) {
    const others = kept.filter(({ id }) => id !== cell.id);
    this.#anchor = cell.id;
    this.gather(others.length < kept.length ? others : [...others, cell], cell);
  }

  #set(cells, current, origin) {
    this.ids = new Set(cells.map(({ id }) => id));
    this.#current = current?.id;
    this.#origin = origin;
    this.dispatchEvent(new Event("change"));
  }
}
