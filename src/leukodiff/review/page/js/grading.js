// The pane in which red cells, white cells and platelets are described. "sch2" finds schistocytes and grades them 2+.

import { byId, element, fill, refill } from "./dom.js";
import { Fields } from "./fields.js";
import { toast } from "./notices.js";
import { capital } from "./words.js";

const plain = (text) =>
  text
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z]+/g, " ");

export class Grading {
  name = "Morphology";
  key = "Q";
  node = byId("grading-pane");
  #search = byId("find-feature");
  #rows; // each lineage's "no abnormality seen", and then its features
  #current;
  #pinning = null; // the feature that a click in the field pins

  constructor({ specimen, commands, stage }) {
    Object.assign(this, { specimen, commands });
    const { lineages, features } = specimen.vocabulary;
    this.#rows = Object.entries(lineages).flatMap(([lineage, name]) => [
      { id: lineage, name, isLineage: true, grades: [] },
      ...features.filter((feature) => feature.lineage === lineage),
    ]);
    this.fields = new Fields(specimen, (place) => this.#pin(place));
    stage.add(this);
    this.node.addEventListener("click", ({ detail }) => detail && this.focus());
    this.#search.addEventListener("input", () => this.#find());
    this.#search.addEventListener("keydown", (event) => this.#key(event));
    specimen.addEventListener("change", () => stage.current === this && this.#draw());
  }

  opened() {
    this.#search.value = "";
    this.#current = this.#pinning = null;
    this.#draw();
    return this.fields.load();
  }

  focus() {
    if (!matchMedia("(pointer: coarse)").matches) this.#search.focus({ preventScroll: true }); // it would raise a keyboard
  }

  #key(event) {
    const { key, ctrlKey, metaKey, repeat } = event;
    const step = (by) => this.#goTo(this.#rows.at((this.#rows.indexOf(this.#current) + by) % this.#rows.length));
    const keys = {
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
      PageDown: () => this.fields.step(1),
      PageUp: () => this.fields.step(-1),
      Enter: () => repeat || this.#gradeCurrent(this.#current?.grades[0] ?? null),
      0: () => this.#gradeCurrent(false),
    };
    const onlyUndo = key === "z" && (() => repeat || this.commands.inTurn(() => this.commands.undo()));
    const act =
      ctrlKey || metaKey ? onlyUndo : (keys[key] ?? (/^\d$/.test(key) && (() => this.#gradeCurrent(Number(key)))));
    if (!act) return;
    event.preventDefault();
    act();
  }

  /** The start of a name is a better match than the start of a later word. */
  #find() {
    const typed = plain(this.#search.value).trim();
    const startsWith = (row) => plain(row.name).startsWith(typed);
    const hasWord = (row) => [row.name, row.id].some((name) => ` ${plain(name)}`.includes(` ${typed}`));
    this.#goTo(typed ? (this.#rows.find(startsWith) ?? this.#rows.find(hasWord)) : null);
  }

  #goTo(row) {
    this.#current = row;
    this.#draw();
    byId("features").querySelector(".current")?.scrollIntoView({ block: "nearest" });
  }

  #gradeCurrent(grade) {
    const row = this.#current;
    this.#search.value = "";
    if (!row) return toast("No feature is chosen. Type the start of its name.");
    if (grade && !row.grades.includes(grade)) {
      const grades = row.grades.map((grade) => `${grade}+`).join(" or ");
      return toast(`${capital(row.name)}: ${grades ? `the grade is ${grades}` : "no grade applies, so press Enter"}.`);
    }
    return this.#grade(row, grade);
  }

  /** `grade` is null for what is only present or absent, and false to clear the row. */
  #grade({ id, isLineage }, grade) {
    if (isLineage) return this.commands.send({ do: "normal", lineage: id, normal: grade !== false });
    if (grade === false) return this.commands.send({ do: "remove_finding", feature: id });
    return this.commands.send({ do: "finding", feature: id, grade, cell: this.#finding(id)?.cell ?? null });
  }

  #finding(id) {
    return this.specimen.summary.findings.find(({ feature }) => feature === id);
  }

  async #pin(place) {
    const finding = this.#finding(this.#pinning);
    this.#startPinning(null);
    toast("");
    if (finding) await this.#setCell(finding, place);
  }

  #setCell({ feature, grade }, cell) {
    return this.commands.send({ do: "finding", feature, grade, cell });
  }

  #startPinning(feature) {
    this.#pinning = feature;
    if (feature) toast("Now point at a cell in the field that shows it.");
    this.#draw();
  }

  #draw() {
    const { findings } = this.specimen.summary;
    refill(
      byId("features"),
      this.#rows.map((row) => this.#row(row)),
    );
    const none = element("li.muted", {}, "A finding can be pinned to a cell, which the report then shows.");
    refill(byId("findings"), findings.length ? findings.map((finding) => this.#chip(finding)) : none);
    byId("field").classList.toggle("pinning", Boolean(this.#pinning));
  }

  #row(row) {
    const found = row.isLineage
      ? this.specimen.summary.normal.includes(row.id) && { grade: null }
      : this.#finding(row.id);
    const button = (grade) => {
      const isSet = Boolean(found) && found.grade === grade;
      const words = row.isLineage ? "No abnormality" : grade ? `${grade}+` : "Seen";
      const onclick = () => this.#grade(row, isSet ? false : grade);
      const about = {
        "aria-label": `${capital(row.name)}: ${words}`,
        "aria-pressed": String(isSet),
        "data-focus": `${row.id}-${grade}`,
      };
      return element("button", { onclick, title: this.specimen.vocabulary.grades[grade], ...about }, words);
    };
    const states = {
      lineage: row.isLineage,
      current: row === this.#current,
      found: found && !row.isLineage,
      urgent: row.urgent,
    };
    const selector = ["div.feature", ...Object.keys(states).filter((name) => states[name])].join(".");
    return element(
      selector,
      {},
      element("span", {}, capital(row.name)),
      (row.grades.length ? row.grades : [null]).map(button),
    );
  }

  #chip(finding) {
    const { feature, text } = finding;
    const cell = this.specimen.cells.get(finding.cell);
    const isPinning = feature === this.#pinning;
    const onclick = () => (cell ? this.#setCell(finding, null) : this.#startPinning(isPinning ? null : feature));
    return element(
      "li",
      {},
      cell && element("img", { src: this.specimen.pictureAddress(cell), alt: `Cell ${cell.id}` }),
      capital(text),
      element("button", { onclick, "aria-pressed": String(isPinning), "data-focus": feature }, cell ? "Unpin" : "Pin"),
    );
  }
}
