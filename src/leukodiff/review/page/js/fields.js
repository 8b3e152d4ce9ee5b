// Sharp fields from the counting area, one at a time, beside the grading.

import { getJson } from "./api.js";
import { byId, element, fill } from "./dom.js";

const SCALE_BAR_UM = 10;

export class Fields {
  #fields = null;
  #index = 0;

  /** `onClick` is given the place in the source. */
  constructor(specimen, onClick) {
    Object.assign(this, { specimen, onClick });
    byId("previous-field").addEventListener("click", () => this.step(-1));
    byId("next-field").addEventListener("click", () => this.step(1));
  }

  async load() {
    if (this.#fields) return;
    fill(byId("field"), element("p.muted", {}, "Looking for sharp fields…"));
    try {
      this.#fields = await getJson(`${this.specimen.address}/fields`);
      this.step(0);
    } catch (error) {
      fill(byId("field"), element("p.flag.warning", {}, error.message));
    }
  }

  step(by) {
    if (!this.#fields?.length) return;
    this.#index = (this.#index + by + this.#fields.length) % this.#fields.length;
    const { source, mpp, x, y, width, height } = this.#fields[this.#index];
    const { address, run, sources } = this.specimen;
    byId("field-name").textContent = `Field ${this.#index + 1} of ${this.#fields.length} · ${sources[source].name}`;
    const onclick = ({ offsetX, offsetY, target }) => {
      const zoom = width / target.clientWidth;
      this.onClick({ source, x: x + offsetX * zoom, y: y + offsetY * zoom });
    };
    const src = `${address}/sources/${source}/fields/${x + width / 2}/${y + height / 2}/field.jpg?run=${run}`;
    const scaleBar = element("span.scale-bar", {}, `${SCALE_BAR_UM} µm`);
    scaleBar.style.width = `${(100 * SCALE_BAR_UM) / (width * mpp)}%`;
    const figure = element(
      "figure",
      {},
      element("img", { src, alt: "A field of the film", draggable: "false", onclick }),
      scaleBar,
    );
    figure.style.setProperty("--shape", width / height);
    fill(byId("field"), figure);
  }
}
