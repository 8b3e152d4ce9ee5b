// What people say of the specimen. A field is saved when the reviewer leaves it, unless that would raise a question:
// a dialog must not open under typing fingers. Whatever is not saved stays in its field, and is listed with the reason.

import { showDialog } from "./dialog.js";
import { byId, element, fill } from "./dom.js";
import { toast } from "./notices.js";

const property = (field) => (field.type === "checkbox" ? "checked" : "value");
const valueOf = (field) => field[property(field)];

export class DetailsForm extends EventTarget {
  #form = byId("details");
  #fields = [...this.#form.elements];
  #base = new Map(); // what was stored in each field when the reviewer began to type in it
  #problems = new Map(); // why a field that the reviewer has finished with is not saved
  #saving = new Map();

  constructor({ specimen, commands, outbox }) {
    super();
    Object.assign(this, { specimen, commands, outbox });
    this.#fields.forEach((field) => this.#show(field));
    this.#form.addEventListener("input", ({ target }) => this.#note(target, null));
    this.#form.addEventListener("focusout", ({ target }) => this.#leave(target));
    this.#form.addEventListener(
      "change",
      ({ target }) => target.matches("select, [type=checkbox]") && this.#leave(target),
    );
    this.#form.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.target.matches("textarea")) return;
      event.preventDefault();
      this.saveAll();
    });
    byId("save-details").addEventListener("click", () => this.saveAll(true));
    byId("discard-details").addEventListener("click", () =>
      [...this.#problems.keys()].forEach((field) => this.#show(field)),
    );
    byId("stock-comments").hidden = !specimen.stock_comments.length;
    byId("stock-comments").addEventListener("click", () => this.#addStockComment());
    specimen.addEventListener("change", () => {
      for (const field of this.#fields) if (!this.#isEdited(field)) this.#show(field);
    });
    addEventListener("beforeunload", (event) => this.unsaved.length && event.preventDefault());
  }

  /** The fields that show something other than what is stored. */
  get unsaved() {
    return this.#fields.filter((field) => this.#isEdited(field));
  }

  /** Save every field, asking what must be asked. Resolves to whether all are now stored. */
  async saveAll(overrule = false) {
    await Promise.all(this.#saving.values());
    for (const field of this.unsaved) {
      if (overrule) this.#base.set(field, this.#stored(field));
      // Only a refusal of this one field leaves the others worth trying.
      if (this.#isEdited(field) && (await this.#save(field)) === "stopped") break;
    }
    return !this.unsaved.length;
  }

  /** Resolves to whether everything is saved. If not, the page says what stands in the way of `doing`. */
  async settle(doing) {
    if (!this.outbox.failed && (await this.saveAll()) && (await this.outbox.emptied())) return true;
    this.unsaved[0]?.focus();
    toast(`A change is not saved. Put it right or discard it before you ${doing}.`);
    return false;
  }

  async #addStockComment() {
    const choice = (text) =>
      element("button.stock-comment", { value: "confirmed", onclick: () => (chosen = text) }, text);
    let chosen;
    if (!(await showDialog({ title: "Add a stock comment", body: this.specimen.stock_comments.map(choice) }))) return;
    const { comment } = this.#form.elements;
    comment.value = [comment.value.trim(), chosen].filter(Boolean).join("\n");
    await this.saveAll();
  }

  #stored(field) {
    return this.specimen.summary.details[field.name];
  }

  #isEdited(field) {
    return valueOf(field) !== this.#base.get(field);
  }

  #show(field) {
    if (valueOf(field) !== this.#stored(field)) field[property(field)] = this.#stored(field);
    if (field.name === "age_years") field.readOnly = Boolean(this.specimen.summary.details.born); // which gives the age
    this.#base.set(field, valueOf(field));
    if (this.#problems.has(field)) this.#note(field, null);
  }

  #leave(field) {
    if (!this.#isEdited(field) || this.#problems.has(field) || this.#saving.has(field)) return;
    if (this.commands.isFreeToChange && !this.outbox.failed) this.#save(field);
    else this.#note(field, "");
  }

  #save(field) {
    const saving = this.#send(field).finally(() => {
      this.#saving.delete(field);
      if (field !== document.activeElement) this.#leave(field); // it may have been typed in again meanwhile
    });
    this.#saving.set(field, saving);
    return saving;
  }

  async #send(field) {
    const value = valueOf(field);
    const stored = this.#stored(field);
    if (stored !== this.#base.get(field) && stored !== value) {
      return this.#note(
        field,
        `${this.specimen.summary.entered_by[field.name] ?? "Someone"} has changed it to: ${stored || "nothing"}.`,
      );
    }
    let refusal = "";
    const onRefusal = (message) => (refusal = message);
    if (!(await this.commands.send({ do: "details", name: field.name, value, onRefusal }))) {
      this.#note(field, refusal);
      return refusal ? null : "stopped";
    }
    if (valueOf(field) === value) this.#show(field);
    else this.#base.set(field, this.#stored(field));
    return this.#note(field, null);
  }

  /** `problem` is null for none, and "" where the field only waits to be saved. */
  #note(field, problem) {
    if (problem === null) this.#problems.delete(field);
    else this.#problems.set(field, problem);
    field.ariaInvalid = this.#problems.has(field);
    const { detail_names } = this.specimen.vocabulary;
    const line = ([{ name }, why]) =>
      element("p", {}, element("strong", {}, `${detail_names[name]}: not saved. `), why);
    fill(byId("unsaved").firstElementChild, [...this.#problems].map(line));
    byId("unsaved").hidden = !this.#problems.size;
    this.dispatchEvent(new Event("change"));
  }
}
