// What every page does first.

import { getJson } from "./api.js";
import { byId } from "./dom.js";
import { showBanner } from "./notices.js";

const DOUBLE_CLICK = { ms: 350, px: 20 };

/** Calls `show(vocabulary, query)`, and puts any error that it throws in a banner. */
export async function start(show) {
  const query = new URLSearchParams(location.search);
  // The cookie has taken over from the token, which should stay out of the address bar and bookmarks.
  query.delete("token");
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  // A page brought back by the Back button would show things as they were.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  countDoubleClicksOnce();
  try {
    const vocabulary = await getJson("/api/vocabulary");
    byId("disclaimer").textContent = vocabulary.disclaimer;
    await show(vocabulary, query);
  } catch (error) {
    showBanner("start", "urgent", error.message, { Worklist: () => location.assign("/?worklist") });
  }
}

/** The second half of a double click or tap would land on whatever the first half has put under the pointer. */
function countDoubleClicksOnce() {
  let last = { timeStamp: -Infinity };
  const check = (event) => {
    if (!event.detail) return; // made by a key
    const isNear = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < DOUBLE_CLICK.px;
    const isSecond = event.detail > 1 || (isNear && event.timeStamp - last.timeStamp < DOUBLE_CLICK.ms);
    last = event;
    if (!isSecond || event.target.closest("input, label, textarea, select, [role=application]")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", check, { capture: true });
}
