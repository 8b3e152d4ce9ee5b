// The middle of the page shows one pane at a time: the galleries, the film, or any other that is added.

import { byId, element } from "./dom.js";

export class Stage extends EventTarget {
  current = null;
  #panes = [];

  constructor() {
    super();
    addEventListener("popstate", ({ state }) => {
      if (state?.pane) return;
      if (this.current === this.#panes[0])
        history.back(); // the entry outlived its pane
      else this.home();
    });
  }

  /**
   * A pane has a `name` for its tab and a `node`, and may have a `key` to show beside the name, `opened()`, `closed()`
   * and `focus()`. Unless `decidesCells` is true it gets the inspector's room too, and the keys for cells are off.
   */
  add(pane) {
    const caption = [pane.name, pane.key && element("kbd", { "aria-hidden": "true" }, pane.key)];
    pane.tab = element("button", { onclick: () => this.show(pane) }, caption);
    pane.node.classList.add("pane");
    pane.node.hidden = true;
    byId("panes").append(pane.tab);
    byId("stage").append(pane.node);
    this.#panes.push(pane);
    if (!this.current) this.#switchTo(pane);
  }

  /** Resolves once the pane has filled itself. */
  async show(pane) {
    if (pane === this.current) return;
    // One entry in the browser's history stands for all panes but the first, so that Back stays in the specimen.
    if (pane !== this.#panes[0] && !history.state?.pane) history.pushState({ pane: true }, "");
    this.current.closed?.();
    this.#switchTo(pane);
    this.focus();
    this.dispatchEvent(new Event("change"));
    await pane.opened?.();
  }

  home() {
    return this.show(this.#panes[0]);
  }

  toggle(pane) {
    return pane === this.current ? this.home() : this.show(pane);
  }

  focus() {
    if (this.current.focus) this.current.focus();
    else document.activeElement.blur();
  }

  #switchTo(pane) {
    this.current = pane;
    for (const other of this.#panes) {
      other.node.hidden = other !== pane;
      other.tab.ariaCurrent = other === pane;
    }
    byId("specimen").classList.toggle("wide-stage", !pane.decidesCells);
  }
}
