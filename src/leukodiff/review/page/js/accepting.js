// Confirm a whole specimen a screen at a time.

import { byId } from "./dom.js";
import { toast } from "./notices.js";
import { number } from "./words.js";

const LOOK_MS = 500; // no cell is accepted in bulk before it has been on the screen this long

const isUnconfirmed = (cell) => !cell.reviewer && (cell.awaiting || !cell.exclusion);
const isPlain = (cell) => isUnconfirmed(cell) && !cell.own_look;

function acceptable({ gallery, outbox }, shown = gallery.shown) {
  const saving = outbox.savingCells;
  return shown.filter((cell) => isPlain(cell) && !saving.has(cell.id));
}

const lookLeftMs = (page, cells) => Math.max(0, ...cells.map((cell) => LOOK_MS - page.gallery.shownForMs(cell)));

/** Accept the plain cells on the screen, and turn to the next that are not confirmed. */
export async function acceptShown(page) {
  const cells = acceptable(page);
  if (lookLeftMs(page, cells) || page.outbox.busy) return toast("Look over this screen first.");
  const { ordered } = page.specimen;
  const first = Math.max(0, ordered.indexOf(page.gallery.shown[0]));
  const onwards = [...ordered.slice(first), ...ordered.slice(0, first)].map(({ id }) => id);
  if (cells.length && !(await page.commands.accept(cells))) return;
  const left = onwards.map((id) => page.specimen.cells.get(id)).filter((cell) => cell && isUnconfirmed(cell));
  const next = left.find(isPlain) ?? left[0];
  if (!next) return toast("Every cell is confirmed.");
  if (next.own_look) toast("Likely blasts and clumps are left: each takes a look of its own.");
  page.gallery.bringToTop(next);
  page.selection.offer(next);
}

export function showAcceptShown(page) {
  const button = byId("accept-shown");
  let timer;
  const draw = (shown) => {
    const cells = acceptable(page, shown);
    const isMore = cells.length > 0 || page.specimen.ordered.some(isUnconfirmed);
    const wait = lookLeftMs(page, cells);
    button.textContent = cells.length || !isMore ? `Accept all shown (${number(cells.length)})` : "Next unconfirmed";
    button.disabled = !isMore;
    button.ariaDisabled = wait > 0 || page.outbox.busy;
    clearTimeout(timer);
    if (wait) timer = setTimeout(draw, wait + 1);
  };
  button.addEventListener("click", () => page.commands.inTurn(() => acceptShown(page)));
  page.gallery.addEventListener("draw", ({ detail }) => draw(detail.shown));
  draw();
}
