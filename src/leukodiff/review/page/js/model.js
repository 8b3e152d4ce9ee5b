// The specimen as the server last described it. Only what is on disk is ever put here.

export const QUEUE = "queue";
export const NOT_COUNTED = "not_counted";

// Mistakes gather among the least confident cells, so those lead each class. The queue's order is the server's.
const byConfidence = (a, b) => a.confidence - b.confidence || a.id - b.id;
const byQueueOrder = (a, b) => a.queue_order.reduce((order, part, index) => order || part - b.queue_order[index], 0);

/** Sends "change", whose `detail.theirs` lists the cells that someone else has changed, as they were before. */
export class Specimen extends EventTarget {
  cells = new Map();
  changedBy = new Map(); // from a cell's id to the colleague who last changed it

  constructor(address, vocabulary, whole) {
    super();
    Object.assign(this, { address, vocabulary, run: whole.run });
    this.classes = new Map(vocabulary.classes.map((cellClass) => [cellClass.id, cellClass]));
    const labels = vocabulary.classes.filter(({ id, label }) => id === label);
    const galleries = [
      { id: QUEUE, name: "Awaiting review" },
      ...labels.map((cellClass) => ({ id: cellClass.id, name: cellClass.plural, cellClass })),
      { id: NOT_COUNTED, name: "Not counted" },
    ];
    this.galleries = new Map(galleries.map((gallery) => [gallery.id, { ...gallery, cells: [] }]));
    this.update(whole);
  }

  update(news) {
    const columns = this.vocabulary.cell_columns;
    const cells = news.cells.map((row) => {
      const cell = {};
      columns.forEach((column, index) => (cell[column] = row[index]));
      return cell;
    });
    const theirs = [];
    for (const [id, name] of Object.entries(news.theirs)) {
      this.changedBy.set(Number(id), name);
      if (this.cells.has(Number(id))) theirs.push(this.cells.get(Number(id)));
    }
    this.#rearrange([...cells.map(({ id }) => id), ...news.removed], cells);
    Object.assign(this, { revision: news.revision, summary: news.summary }, news.count);
    this.dispatchEvent(new CustomEvent("change", { detail: { theirs } }));
  }

  classOf(cell) {
    return this.classes.get(cell.class);
  }

  galleryOf(cell) {
    return this.galleries.get(cell.awaiting ? QUEUE : cell.exclusion ? NOT_COUNTED : this.classOf(cell).label);
  }

  pictureAddress(cell, file = "picture.jpg") {
    return `${this.address}/cells/${cell.id}/${file}?run=${this.run}`;
  }

  /** Only the galleries that lose or gain a cell are touched, and those are nearly in order already. */
  #rearrange(leavingIds, arriving) {
    const leaving = new Set(leavingIds.map((id) => this.cells.get(id)).filter(Boolean));
    for (const id of leavingIds) this.cells.delete(id);
    const changed = new Set([...leaving, ...arriving].map((cell) => this.galleryOf(cell).id));
    for (const [id, gallery] of this.galleries) {
      const cells = changed.has(id) ? gallery.cells.filter((cell) => !leaving.has(cell)) : gallery.cells;
      this.galleries.set(id, { ...gallery, cells }); // a new record, so that its heading is drawn again
    }
    for (const cell of arriving) {
      this.cells.set(cell.id, cell);
      this.galleryOf(cell).cells.push(cell);
    }
    for (const id of changed) this.galleries.get(id).cells.sort(id === QUEUE ? byQueueOrder : byConfidence);
    this.ordered = [].concat(...[...this.galleries.values()].map((gallery) => gallery.cells));
  }
}
