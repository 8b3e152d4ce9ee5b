// The keyboard. One table both binds the keys and lists them.

import { acceptShown } from "./accepting.js";
import { chooseClass } from "./classes.js";
import { showDialog } from "./dialog.js";
import { element } from "./dom.js";
import { showHistory } from "./history.js";
import { pinToSelected } from "./pinning.js";
import { sign } from "./signing.js";

// Keys as `nameOf` spells them, as they are listed, what they do, and the command.
const FOR_CELLS = [
  [
    ["Enter"],
    "Enter",
    "Accept the suggestion",
    ({ commands, viewer }) => (viewer.adding ? viewer.toggleAdding() : commands.accept()),
  ],
  [["Shift+Enter"], "Shift+Enter", "Accept all shown", (page) => page.viewer.isOpen || acceptShown(page)],
  [["Delete"], "Del", "Take out of the count, or put back", ({ commands }) => commands.takeOutOrPutBack()],
  [[], "← ↑ → ↓", "Move; with Shift, select a range"],
  [
    [" "],
    "Space",
    "Select or unselect (move with Ctrl)",
    ({ selection }) => selection.current && selection.toggle(selection.current),
  ],
  [["Ctrl+a"], "Ctrl+A", "Select the gallery's cells on the screen", selectShown],
  [["[", "]"], "[ ]", "Previous or next gallery", stepGallery],
  [["+", "=", "-"], "+ −", "Larger or smaller", ({ stage }, key) => stage.current.resize(key === "-" ? -1 : 1)],
  [["o"], "O", "Show or hide outlines", ({ gallery }) => gallery.toggleOutlines()],
  [["a"], "A", "Add a missed cell, or a clump's cells", ({ viewer }) => viewer.toggleAdding()],
  [["j"], "J", "Pin a feature to the cell", pinToSelected],
  [[], "← ↑ → ↓", "On the film: pan; with Shift, further"],
  [[], "PgUp PgDn", "On the film: previous or next cell"],
];
const EVERYWHERE = [
  [["v"], "V", "View the film, or go back", ({ stage, viewer }) => stage.toggle(viewer)],
  [["q"], "Q", "Grade the morphology", ({ stage, grading }) => stage.toggle(grading)],
  [["z", "Ctrl+z"], "Z", "Undo", ({ commands }) => commands.undo()],
  [["Escape"], "Esc", "Go back, or clear the selection", goBack],
  [["h"], "H", "History", showHistory],
  [["Ctrl+Enter"], "Ctrl+Enter", "Sign", sign],
  [["?"], "?", "This list", showKeys],
];
const MOVES = /^(Arrow|Page|Home$|End$)/;

export function listenToKeys(page) {
  const { stage, commands } = page;
  document.addEventListener("keydown", (event) => {
    const name = nameOf(event);
    if (event.defaultPrevented || belongsElsewhere(event, name)) return;
    const act = commandFor(page, name, event);
    if (!act) return;
    event.preventDefault();
    // A held key may move, but must not decide cells that nobody has looked at.
    if (!event.repeat || MOVES.test(event.key)) commands.inTurn(() => isAsking() || act());
  });
  // After a click on a button the keys go on working on the cells. From the keyboard, the focus stays where it is.
  const refocus = ({ target, detail }) =>
    detail && target.closest("button") && !target.closest("dialog, [popover]") && stage.focus();
  document.addEventListener("click", refocus, { capture: true });
}

function commandFor(page, name, event) {
  const { decidesCells } = page.stage.current;
  const command = [...EVERYWHERE, ...(decidesCells ? FOR_CELLS : [])].find(([keys]) => keys.includes(name))?.[3];
  if (command) return () => command(page, name);
  if (!decidesCells) return null;
  const cellClass = page.specimen.vocabulary.classes.find(({ key }) => key === name);
  if (cellClass) return () => chooseClass(page, cellClass);
  return MOVES.test(event.key) && !event.altKey && (() => (page.viewer.isOpen ? moveInViewer : move)(page, event));
}

const isAsking = () => document.querySelector("dialog[open], :popover-open");

function nameOf(event) {
  const isCharacter = event.key.length === 1;
  const typedWithAltGr = isCharacter && event.getModifierState("AltGraph");
  const control = (event.ctrlKey || event.metaKey) && !typedWithAltGr;
  const modifiers = `${control ? "Ctrl+" : ""}${event.altKey && !typedWithAltGr ? "Alt+" : ""}`;
  if (!isCharacter) return `${modifiers}${event.shiftKey ? "Shift+" : ""}${event.key}`;
  return `${modifiers}${control && event.shiftKey ? "Shift+" : ""}${event.key.toLowerCase()}`;
}

function belongsElsewhere({ target }, name) {
  if (isAsking()) return true;
  if (target.matches("input[type=range]")) return name.startsWith("Arrow");
  if (target.matches("input, textarea, select")) return !["Escape", "Ctrl+Enter"].includes(name);
  return target.matches("button, a, summary") && ["Enter", " "].includes(name);
}

function move({ gallery, selection, specimen }, event) {
  const targets = {
    ArrowLeft: () => gallery.neighbour(-1, 0),
    ArrowRight: () => gallery.neighbour(1, 0),
    ArrowUp: () => gallery.neighbour(0, -1),
    ArrowDown: () => gallery.neighbour(0, 1),
    PageUp: () => gallery.neighbour(0, -gallery.rowsOnScreen),
    PageDown: () => gallery.neighbour(0, gallery.rowsOnScreen),
    Home: () => specimen.ordered[0],
    End: () => specimen.ordered.at(-1),
  };
  const cell = targets[event.key]?.();
  if (!cell) return;
  if (event.shiftKey) selection.extendTo(cell);
  else if (event.ctrlKey || event.metaKey) selection.visit(cell);
  else selection.only(cell);
  gallery.focus();
}

function moveInViewer({ viewer, gallery, selection }, { key, shiftKey }) {
  const reach = shiftKey ? 8 : 1;
  const pan = { ArrowLeft: [-reach, 0], ArrowRight: [reach, 0], ArrowUp: [0, -reach], ArrowDown: [0, reach] }[key];
  const step = !viewer.adding && { PageUp: -1, PageDown: 1 }[key];
  if (pan) viewer.pan(...pan);
  if (step) selection.only(gallery.neighbour(step, 0));
}

function currentGallery({ specimen, selection, gallery }) {
  return selection.current ? specimen.galleryOf(selection.current) : gallery.galleryInView;
}

function selectShown(page) {
  const { id } = currentGallery(page);
  const cells = page.gallery.shown.filter((cell) => page.specimen.galleryOf(cell).id === id);
  if (cells.length) page.selection.sweep(cells);
}

function stepGallery(page, key) {
  const from = currentGallery(page);
  const filled = [...page.specimen.galleries.values()].filter(({ id, cells }) => cells.length || id === from.id);
  const next = filled[filled.findIndex(({ id }) => id === from.id) + (key === "]" ? 1 : -1)];
  if (next) page.gallery.goTo(next.id);
}

function goBack({ stage, gallery, viewer, selection }) {
  if (document.activeElement.matches("input:not(#find-feature), textarea, select")) stage.focus();
  else if (viewer.adding) viewer.toggleAdding();
  else if (stage.current !== gallery) stage.home();
  else selection.clear();
}

export function showKeys({ specimen }) {
  const line = (key, meaning) => [element("dt", {}, element("kbd", {}, key)), element("dd", {}, meaning)];
  const column = (title, lines) => element("div", {}, element("h3", {}, title), element("dl", {}, lines));
  const classes = column(
    "Give a class",
    specimen.vocabulary.classes.flatMap(({ key, name }) => line(key.toUpperCase(), name)),
  );
  const others = column(
    "Everything else",
    [...FOR_CELLS, ...EVERYWHERE].flatMap(([, key, meaning]) => line(key, meaning)),
  );
  showDialog({ title: "Keys", body: element("div.keys", {}, classes, others), wide: true });
}
