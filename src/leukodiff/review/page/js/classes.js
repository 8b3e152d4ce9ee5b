// The bar of class buttons, and dragging cells to a class.

import { byId, element, fill } from "./dom.js";
import { some } from "./words.js";

/** A class goes to the missed cell that is being added, if there is one, and otherwise to the selection. */
export function chooseClass({ viewer, commands }, cellClass) {
  if (viewer.adding) viewer.addAtCross(cellClass);
  else commands.classify(cellClass);
}

export function showClasses(page) {
  const button = (cellClass) =>
    element(
      "button",
      {
        onclick: () => page.commands.inTurn(() => chooseClass(page, cellClass)),
        title: cellClass.name,
        "aria-label": cellClass.name,
        "aria-keyshortcuts": cellClass.key.toUpperCase(),
        "data-drop": cellClass.id,
        "data-label": cellClass.label,
      },
      element("kbd", {}, cellClass.key.toUpperCase()),
      element("span", {}, cellClass.brief),
    );
  fill(byId("classes"), page.specimen.vocabulary.classes.map(button));
  allowDragging(page);
}

function allowDragging({ specimen, selection, gallery, commands }) {
  let dragged = [];
  let target = null;
  const aimAt = (node) => {
    target?.classList.remove("drop-target");
    target = node;
    target?.classList.add("drop-target");
  };
  byId("gallery").addEventListener("dragstart", (event) => {
    const cell = gallery.cellAt(event.target);
    if (!cell) return;
    if (!selection.ids.has(cell.id)) selection.only(cell);
    dragged = selection.cells;
    event.dataTransfer.setData("application/x-leukodiff", some(dragged.length, "cell"));
  });
  document.addEventListener("dragover", (event) => {
    const node = event.target.closest?.("[data-drop]");
    // A slip of the mouse inside a cell's own gallery is not a decision.
    const goesNowhere =
      node?.matches(".tile, .heading") && dragged.every((cell) => specimen.galleryOf(cell).id === node.dataset.drop);
    aimAt(dragged.length && !goesNowhere ? node : null);
    if (target) event.preventDefault();
  });
  document.addEventListener("drop", (event) => {
    if (!target) return;
    event.preventDefault();
    const [cellClass, cells] = [specimen.classes.get(target.dataset.drop), dragged];
    const isClassButton = byId("classes").contains(target);
    commands.inTurn(() =>
      isClassButton ? commands.classify(cellClass, cells) : commands.moveToGallery(cellClass, cells),
    );
    finish();
  });
  const finish = () => {
    dragged = [];
    aimAt(null);
  };
  document.addEventListener("dragend", finish);
}
