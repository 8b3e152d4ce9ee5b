// What a reviewer can do. Keys, buttons and drops all end here, so this is where two rules are kept: a decision
// changes only cells that the reviewer can see, and nothing runs ahead of an answer that it depends on.

import { confirm } from "./dialog.js";
import { QUEUE } from "./model.js";
import { toast } from "./notices.js";
import { haveName, reviewer } from "./reviewer.js";
import { moment, some } from "./words.js";

const HELD_MS = 3000; // a key that has waited longer is no longer what the reviewer means
const REACTION_MS = 1000; // a key so soon after a colleague took the cell away was meant for that cell

export class Commands {
  #awaited = null; // an action that moves the selection or signs, until it is answered
  #held = [];
  #overtaken = { at: -Infinity };

  constructor(page) {
    Object.assign(this, { page, specimen: page.specimen, selection: page.selection, outbox: page.outbox });
    this.specimen.addEventListener("change", () => queueMicrotask(() => this.#stepAside(this.selection.lost)));
  }

  /** Whether a change can be sent with no question asked first. */
  get isFreeToChange() {
    return Boolean(reviewer.name) && !this.#wouldAmend;
  }

  /** Do `act` now, or in its turn if an answer is awaited. */
  inTurn(act) {
    if (this.#awaited) this.#held.push({ act, at: performance.now() });
    else act();
  }

  classify(cellClass, cells = this.selection.cells) {
    return this.#classify(cells, () => cellClass.id);
  }

  /** Moving a band among the neutrophils leaves it a band. */
  moveToGallery(cellClass, cells) {
    const staysPut = (cell) => this.specimen.classOf(cell).label === cellClass.id;
    return this.#classify(cells, (cell) => (staysPut(cell) ? cell.class : cellClass.id));
  }

  /** Confirm each cell in the class that it has. A clump is first opened, so that its cells are not lost. */
  accept(cells = this.selection.cells) {
    if (cells.length === 1 && cells[0].awaiting && this.page.viewer.isEmptyClump(cells[0])) {
      return this.page.viewer.toggleAdding();
    }
    const saving = this.outbox.savingCells;
    const settled = cells.filter(({ id }) => !saving.has(id));
    return this.#classify(settled, (cell) => cell.class);
  }

  async takeOutOrPutBack() {
    const { cells } = this.selection;
    const action = cells.every(canBePutBack) ? "put_back" : "take_out";
    const answer = await this.#decide(cells, () => ({ do: action }));
    if (answer?.said) toast(answer.said);
  }

  add(cellClass, source, { x, y }) {
    return this.#showOutcome(() => this.send({ do: "add", class: cellClass.id, source, x, y }));
  }

  async undo() {
    if (!(await haveName())) return null;
    if (this.outbox.failed) return refuseWhileUnsaved();
    return this.#showOutcome(async () => {
      if (!(await this.outbox.emptied())) return toast("Your last change was not saved, so nothing was undone.");
      if (this.specimen.summary.undoable.includes(reviewer.name)) return this.send({ do: "undo" });
      return toast(`${reviewer.name} has nothing to undo since the count or the last signing.`);
    });
  }

  /** Send a change to the result, after any question that it raises. Resolves to the answer, or null if not saved. */
  async send(action, whenSent = () => {}) {
    if (this.outbox.failed) return refuseWhileUnsaved();
    const seen = this.specimen.revision;
    if (!this.isFreeToChange && !(await this.#clearTheWay())) return null;
    const answer = this.outbox.send({ seen, ...action, reviewer: reviewer.name });
    whenSent();
    return answer;
  }

  /** Send a signature, or something else that amends nothing. */
  record(action) {
    if (this.outbox.failed) return refuseWhileUnsaved();
    return this.#holdOthers(() =>
      this.outbox.send({ seen: this.specimen.revision, ...action, reviewer: reviewer.name }),
    );
  }

  /** Whether the cell's picture is on the screen. */
  canSee(cell, shown = new Set(this.page.gallery.shown)) {
    return shown.has(cell) || this.page.viewer.shows(cell) || this.page.inspector.shows(cell);
  }

  /** Ask for a name, and for leave to amend, where they are needed. */
  async #clearTheWay() {
    if (!(await haveName())) return false;
    if (!this.#wouldAmend) return true;
    const { name, signed_at, version } = this.specimen.summary.signature;
    const text =
      `${name} signed version ${version} on ${moment(signed_at)}. This change starts version ${version + 1}, ` +
      `which will need signing. Version ${version} stays as it is and can still be exported.`;
    return confirm("Amend a signed result?", text, "Amend");
  }

  get #wouldAmend() {
    return Boolean(this.specimen.summary.signature) && !this.outbox.isAmending;
  }

  #classify(cells, classFor) {
    const isTheirs = (cell) => cell.reviewer && cell.reviewer !== reviewer.name && cell.class !== classFor(cell);
    const theirs = cells.filter(isTheirs);
    const names = [...new Set(theirs.map((cell) => cell.reviewer))].join(" and ");
    const what =
      theirs.length === 1 ? `cell ${theirs[0].id} (${this.specimen.classOf(theirs[0]).name})` : "some of these";
    const question = theirs.length > 0 && [`Overrule ${names}?`, `${names} decided ${what}.`, "Overrule"];
    const action = (seen) => ({ do: "classify", classes: seen.map(classFor), overrule: Boolean(question) });
    return this.#decide(cells, action, question);
  }

  async #decide(picked, action, question) {
    if (performance.now() - this.#overtaken.at < REACTION_MS) return toast(`Not changed. ${this.#overtaken.why}`);
    const seen = this.specimen.revision;
    const { cells, doubt } = this.#inSight(picked);
    if (!cells.length) return toast(doubt);
    if (doubt && !(await confirm(`Change ${some(cells.length, "cell")}?`, doubt, "Change"))) return null;
    if (question && !(await confirm(...question))) return null;
    const sent = { ...action(cells), cells: cells.map(({ id }) => id), seen };
    const answer = await this.send(sent, () => this.#moveOn(cells));
    if (!answer) this.#stepAside(cells.filter((cell) => this.#isOvertaken(cell)));
    return answer;
  }

  /** The picked cells that may be changed, and what the reviewer should know if that is not simply all of them. */
  #inSight(picked) {
    const { gallery } = this.page;
    if (!picked.length) return { cells: [], doubt: "Select a cell first." };
    const shown = new Set(gallery.shown);
    const hidden = picked.filter((cell) => !this.canSee(cell, shown));
    if (!hidden.length) return { cells: picked };
    const unseen = new Set(hidden.filter(({ id }) => !this.selection.isGathered || !gallery.everShown.has(id)));
    const cells = picked.filter((cell) => !unseen.has(cell));
    if (!cells.length) return { cells, doubt: "Not changed: the cell's picture is not on the screen." };
    const doubts = [
      hidden.length > unseen.size &&
        `The selection includes ${some(hidden.length - unseen.size, "cell")} off the screen.`,
      unseen.size > 0 && `It leaves out ${some(unseen.size, "cell")} that you have not been shown.`,
    ];
    return { cells, doubt: doubts.filter(Boolean).join(" ") };
  }

  /** Go to the next cell of the same gallery. Past its end nothing is selected, so a stray key changes nothing. */
  #moveOn(decided) {
    const gallery = this.specimen.galleryOf(decided.at(-1));
    if (this.page.viewer.isOpen && gallery.id !== QUEUE) return;
    const saving = this.outbox.savingCells;
    const ids = new Set(decided.map(({ id }) => id));
    const last = gallery.cells.findLastIndex(({ id }) => ids.has(id));
    const candidates = [...gallery.cells.slice(last + 1), ...(gallery.id === QUEUE ? gallery.cells : [])];
    this.selection.offer(candidates.find(({ id }) => !saving.has(id)));
  }

  #isOvertaken(cell) {
    return this.specimen.changedBy.has(cell.id) && cell !== this.specimen.cells.get(cell.id);
  }

  /** A colleague got to these cells first, and will take the next ones. So go on from halfway down the queue. */
  #stepAside(lost) {
    if (!lost.length) return;
    const why = `${this.specimen.changedBy.get(lost[0].id)} has just changed cell ${lost[0].id}.`;
    this.#overtaken = { at: performance.now(), why };
    toast(why);
    if (!lost[0].awaiting || this.selection.isGathered) return;
    const { cells } = this.specimen.galleries.get(QUEUE);
    this.selection.offer(cells[Math.ceil(cells.length / 2)]);
  }

  /** Send an action whose cells are known only from its answer, and select those. */
  #showOutcome(send) {
    this.selection.clear();
    return this.#holdOthers(async () => {
      const answer = await send();
      if (!answer) return null;
      toast(answer.said);
      const cells = answer.touched.map((id) => this.specimen.cells.get(id)).filter(Boolean);
      if (this.selection.current) return answer; // the reviewer has picked another meanwhile
      if (cells.length > 1) this.selection.gather(cells);
      else this.selection.offer(cells[0]);
      return answer;
    });
  }

  async #holdOthers(send) {
    const awaited = (this.#awaited = send());
    const answer = await awaited;
    if (this.#awaited === awaited) this.#awaited = null;
    const held = this.#held.splice(0);
    if (answer && held.every(({ at }) => performance.now() - at < HELD_MS)) held.forEach(({ act }) => this.inTurn(act));
    else if (held.length) toast("What you pressed while waiting was not used.");
    return answer;
  }
}

const refuseWhileUnsaved = () => toast("An earlier change is not saved. Try it again or discard it first.");

/** A waiting cell is dismissed before it is put back, and a cell outside the counting area never joins the 100%. */
export const canBePutBack = (cell) => Boolean(cell.exclusion) && !cell.awaiting && !cell.outside_area;
