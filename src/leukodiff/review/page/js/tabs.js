// The strip that leads to each gallery.

import { byId, element, refill } from "./dom.js";
import { QUEUE } from "./model.js";
import { badge, number } from "./words.js";

export function showTabs({ specimen, gallery }) {
  const tab = ({ id, name, cellClass, cells }) => {
    const attributes = {
      onclick: () => gallery.goTo(id),
      title: name,
      "aria-label": `${name}: ${cells.length}`,
      "data-focus": id,
      "data-drop": cellClass?.id,
    };
    const caption = cellClass ? badge(cellClass) : id === QUEUE ? "To review" : name;
    const isWaiting = id === QUEUE && cells.length > 0;
    return element(
      isWaiting ? "button.waiting" : "button",
      attributes,
      caption,
      element("b", {}, number(cells.length)),
    );
  };
  const markCurrent = () => {
    const id = gallery.galleryInView?.id;
    for (const button of byId("tabs").children) button.ariaCurrent = button.dataset.focus === id;
  };
  const draw = () => {
    refill(
      byId("tabs"),
      [...specimen.galleries.values()].filter(({ id, cells }) => cells.length || id === QUEUE).map(tab),
    );
    markCurrent();
  };
  specimen.addEventListener("change", draw);
  gallery.addEventListener("draw", markCurrent);
  draw();
}
