// What is drawn over the microscope's picture: each cell's class, and the state of the field.

import { byId } from "/page/js/dom.js";
import { drawn } from "./shared.js";

const STATES = {
  counted: ["good", "✓ Counted. Move on."],
  moving: ["note", "Moving"],
  "out of focus": ["warning", "Out of focus: nothing is counted here"],
  "too thick": ["warning", "Too thick: move towards the tail"],
  "too dark": ["warning", "Too dark: turn the lamp up"],
  glaring: ["warning", "Glaring: turn the lamp down"],
  "no blood film": ["warning", "No blood film in view. Is this the microscope's camera?"],
  paused: ["note", "Paused"],
  waiting: ["note", "Waiting for the camera"],
};

export function showState(state) {
  const [className, textContent] = STATES[state] ?? ["warning", state];
  if (byId("field-state").textContent !== textContent) Object.assign(byId("field-state"), { className, textContent });
}

/** `cells` have their boxes in the frame's pixels. The drawing is fitted to the view as the video is. */
export function showMarks(classes, cells = [], { width, height } = {}, markedId = null) {
  if (width) byId("marks").setAttribute("viewBox", `0 0 ${width} ${height}`);
  const letter = width / 55;
  const mark = ({ id, box: [x, y, across, down], label, subtype, is_loud }) => {
    const [cx, cy, r] = [x + across / 2, y + down / 2, 0.75 * Math.max(across, down)];
    const name = classes.get(subtype ?? label).brief + (is_loud ? " !" : "");
    const [wide, high] = [letter * (0.65 * name.length + 0.8), 1.4 * letter];
    const middle = Math.min(Math.max(cx, wide / 2), width - wide / 2);
    const top = cy - r - high > 0 ? cy - r - high : cy + r;
    return drawn(
      "g",
      { "data-label": label, class: is_loud ? "loud" : "" },
      id === markedId && drawn("circle", { class: "halo", cx, cy, r: r + letter / 3 }),
      drawn("circle", { class: "ring", cx, cy, r }),
      drawn("rect", { class: "tag", x: middle - wide / 2, y: top, width: wide, height: high, rx: letter / 4 }),
      drawn("text", { x: middle, y: top + 1.05 * letter, "font-size": letter }, name),
    );
  };
  byId("marks").replaceChildren(...cells.map(mark));
}
