// The scrolling galleries. Only the rows near the screen exist as elements, so ten thousand cells cost no more than fifty.

import { byId, hasLoaded, visiblePart } from "./dom.js";
import { HEADING, layOut, leftOf } from "./layout.js";
import { QUEUE } from "./model.js";
import { heading, tile } from "./tile.js";

const SPARE_PX = 300; // drawn above and below the screen
const SCALE_BAR_UM = 10;
const FETCHED_AHEAD = 60; // waiting cells, so that fast hands do not outrun their pictures
const RETRY_MS = 3000; // for a picture that did not come

/** A gallery's first row brings its heading along. */
const topOf = (row) => row.top - (row.cells[0] === row.gallery.cells[0] ? HEADING : 4);

export class Gallery extends EventTarget {
  name = "Cells";
  node = byId("gallery-pane");
  decidesCells = true;
  outlines = false;
  everShown = new Set(); // the ids of cells that have been in `shown`
  #box = byId("gallery");
  #drawn = new Map(); // from each cell or gallery record to its element; a changed cell is a new record
  #shownSince = new Map();
  #rows = [];

  constructor({ specimen, selection, outbox, stage }) {
    super();
    Object.assign(this, { specimen, selection, outbox, stage });
    stage.add(this);
    specimen.addEventListener("change", () => this.#arrange());
    outbox.addEventListener("change", () => this.#draw());
    selection.addEventListener("change", () => this.#follow());
    this.#box.addEventListener("scroll", () => this.#scrolled());
    byId("specimen").addEventListener("scroll", () => this.#look());
    this.#box.addEventListener("load", () => this.#look(), { capture: true });
    this.#box.addEventListener("error", ({ target }) => this.#fetchAgain(target), { capture: true });
    this.#box.addEventListener("click", (event) => this.#click(event));
    byId("size").addEventListener("input", () => this.resize(0));
    byId("outlines").addEventListener("click", () => this.toggleOutlines());
    new ResizeObserver(() => this.#arrange()).observe(this.#box);
    this.#arrange();
    const waiting = specimen.galleries.get(QUEUE).cells.slice(0, FETCHED_AHEAD);
    this.fetched = waiting.map((cell) => Object.assign(new Image(), { src: specimen.pictureAddress(cell) }));
  }

  opened() {
    this.#arrange();
    this.#follow();
  }

  closed() {
    this.#shownSince.clear();
  }

  focus() {
    this.#box.focus({ preventScroll: true });
  }

  cellAt(target) {
    return this.specimen.cells.get(Number(target.closest?.(".tile")?.id.replace("cell-", "")));
  }

  /** The cells that the reviewer can see: picture and caption are wholly on the screen, and the picture has come. */
  get shown() {
    const { top, bottom } = visiblePart(this.#box);
    const origin = byId("tiles").getBoundingClientRect().top;
    const isWhole = (row) => origin + row.top >= top - 1 && origin + row.top + row.height <= bottom + 1;
    const cells = this.#rows.filter(isWhole).flatMap((row) => row.cells);
    return cells.filter((cell) => hasLoaded(this.#drawn.get(cell)?.querySelector("img")));
  }

  shownForMs(cell) {
    return this.#shownSince.has(cell.id) ? performance.now() - this.#shownSince.get(cell.id) : 0;
  }

  get galleryInView() {
    return this.#rows.find((row) => row.top + row.height > this.#box.scrollTop + HEADING / 2)?.gallery;
  }

  resize(steps) {
    const [slider, before] = [byId("size"), this.size];
    // Pictures stretch to fill the row, so one notch may change nothing.
    do {
      slider.stepUp(steps);
      this.#arrange();
    } while (steps && this.size === before && ![slider.min, slider.max].includes(slider.value));
    this.#follow();
  }

  toggleOutlines() {
    this.outlines = !this.outlines;
    byId("outlines").ariaPressed = this.outlines;
    byId("tiles").replaceChildren();
    this.#drawn.clear();
    this.#draw();
    this.dispatchEvent(new Event("outlines"));
  }

  goTo(id) {
    this.stage.home();
    const row = this.#rows.find(({ gallery }) => gallery.id === id);
    if (!row) return;
    this.#box.scrollTop = row.top;
    this.selection.offer(row.gallery.cells[0]);
    this.focus();
  }

  bringToTop(cell) {
    const row = this.#rowOf(cell?.id);
    if (row) this.#box.scrollTop = topOf(row);
  }

  /** The cell that lies so many columns and rows from the current one. */
  neighbour(across, down) {
    const { current } = this.selection;
    const { ordered } = this.specimen;
    if (!current) return this.shown[0] ?? ordered[0];
    if (!down) return ordered[ordered.indexOf(current) + across] ?? current;
    const rows = this.#rows.filter((row) => row.cells.length);
    const from = rows.findIndex((row) => row.cells.includes(current));
    const { cells } = rows[Math.max(0, Math.min(rows.length - 1, from + down))];
    return cells[rows[from].cells.indexOf(current)] ?? cells.at(-1);
  }

  get rowsOnScreen() {
    const shown = new Set(this.shown);
    return Math.max(1, this.#rows.filter((row) => shown.has(row.cells[0])).length);
  }

  #click(event) {
    const cell = this.cellAt(event.target);
    if (!cell) return;
    if (event.shiftKey) this.selection.extendTo(cell);
    else if (event.ctrlKey || event.metaKey) this.selection.toggle(cell);
    else if (event.target.matches(".tick")) this.selection.tick(cell);
    else this.selection.only(cell);
  }

  #arrange() {
    if (!this.#box.clientWidth) return; // another pane is shown
    const anchor = this.#rowOf(this.selection.current?.id);
    const wasInQueue = this.galleryInView?.id === QUEUE;
    const { rows, size, height } = layOut(this.specimen.galleries, this.#box.clientWidth, byId("size").valueAsNumber);
    this.size = size;
    const scrollTop = this.#box.scrollTop;
    this.#rows = rows;
    byId("tiles").style.height = `${height}px`;
    byId("gallery-scale").style.width = `${(this.size * SCALE_BAR_UM) / this.specimen.vocabulary.picture_um}px`;

    // Rows that come and go above must not move the cell that the reviewer is looking at.
    const moved = this.#rowOf(this.selection.current?.id);
    const inView = anchor && anchor.top >= scrollTop && anchor.top < scrollTop + this.#box.clientHeight;
    if (inView && moved && scrollTop > 0) this.#box.scrollTop = scrollTop + moved.top - anchor.top;
    // Nor may the queue shrink away from under the screen.
    const endOfQueue = topOf(rows.findLast(({ gallery }) => gallery.id === QUEUE));
    if (wasInQueue && this.#box.scrollTop > endOfQueue) this.#box.scrollTop = endOfQueue;
    if (inView || !this.selection.isGathered) this.#follow();
    else this.#draw();
  }

  #rowOf(id) {
    return id && this.#rows.find((row) => row.cells.some((cell) => cell.id === id));
  }

  /** A lone selected cell that is scrolled away is let go, so that no key can change it. */
  #scrolled() {
    const { scrollTop, clientHeight } = this.#box;
    const row = clientHeight && !this.selection.isGathered && this.#rowOf(this.selection.current?.id);
    if (row && (row.top + this.size <= scrollTop || row.top >= scrollTop + clientHeight)) this.selection.clear();
    else this.#draw();
  }

  #fetchAgain(image) {
    setTimeout(() => image.isConnected && image.setAttribute("src", image.src), RETRY_MS);
  }

  #follow() {
    const row = this.#rowOf(this.selection.current?.id);
    if (row) {
      const lowest = row.top + row.height + HEADING / 4 - this.#box.clientHeight;
      this.#box.scrollTop = Math.min(Math.max(this.#box.scrollTop, lowest), topOf(row));
    }
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = this.#box;
    const isNear = (row) =>
      row.top + row.height > scrollTop - SPARE_PX && row.top < scrollTop + clientHeight + SPARE_PX;
    const saving = this.outbox.savingCells;
    const { current } = this.selection;
    const before = this.#drawn;
    this.#drawn = new Map();
    const place = (record, make, top) => {
      const node = before.get(record) ?? byId("tiles").appendChild(make());
      before.delete(record);
      this.#drawn.set(record, node);
      node.style.top = `${top}px`;
      return node;
    };
    for (const { gallery, top, height, cells } of this.#rows.filter(isNear)) {
      if (!cells.length) place(gallery, () => heading(this.specimen, gallery), top);
      cells.forEach((cell, column) => {
        const node = place(cell, () => tile(this.specimen, cell, this.outlines), top);
        Object.assign(node.style, {
          left: `${leftOf(column, this.size)}px`,
          width: `${this.size}px`,
          height: `${height}px`,
        });
        node.ariaSelected = this.selection.ids.has(cell.id);
        node.classList.toggle("current", cell.id === current?.id);
        node.classList.toggle("saving", saving.has(cell.id));
        if (gallery.cellClass) node.dataset.drop = gallery.id;
      });
    }
    for (const node of before.values()) node.remove();
    this.#box.classList.toggle("gathered", this.selection.isGathered);
    this.#box.classList.toggle("failed", this.outbox.failed);
    this.#box.setAttribute("aria-activedescendant", current ? `cell-${current.id}` : "");
    this.#look();
  }

  #look() {
    const { shown } = this;
    const since = (id) => this.#shownSince.get(id) ?? performance.now();
    this.#shownSince = new Map(shown.map(({ id }) => [id, since(id)]));
    for (const id of this.#shownSince.keys()) this.everShown.add(id);
    this.dispatchEvent(new CustomEvent("draw", { detail: { shown } }));
  }
}
