// Every specimen under the served folder, most urgent first. The list keeps itself up to date.

import { getJson } from "./api.js";
import { byId, element, fill, refill } from "./dom.js";
import { hideBanner, showBanner } from "./notices.js";
import { start } from "./start.js";
import { capital, flagItem, moment, number, some } from "./words.js";

const PAGE = 100;
const POLL_MS = 3000;
const FLAGS_SHOWN = 2;

/** Sends "change" when `list`, the server's last answer, is new. */
class Worklist extends EventTarget {
  #form = byId("worklist-search");
  #rows = PAGE;
  #asked = 0;
  #drawn = "";

  constructor(query) {
    super();
    this.#offerFlags({}, query.get("flag") ?? "");
    for (const field of this.#form.elements) field.value = query.get(field.name) ?? "";
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    this.#form.addEventListener("input", () => {
      this.#rows = PAGE;
      // So that Back from a specimen finds the search as it was, without a patient's name in the address.
      history.replaceState({ search: `${this.search}` }, "");
      this.#update(true);
    });
    byId("worklist-more").addEventListener("click", () => {
      this.#rows += PAGE;
      this.#update(true);
    });
    document.addEventListener("visibilitychange", () => document.hidden || this.#update());
  }

  get search() {
    return new URLSearchParams([...new FormData(this.#form)].filter(([, value]) => value));
  }

  async keepUpToDate() {
    const began = performance.now();
    if (!document.hidden || !this.list) await this.#update();
    // On a slow drive, looking must not take most of the server's time.
    setTimeout(() => this.keepUpToDate(), Math.max(POLL_MS, 10 * (performance.now() - began)));
  }

  async #update(typing = false) {
    const turn = ++this.#asked;
    try {
      const list = await getJson(`/api/worklist?${this.search}&rows=${this.#rows}${typing ? "&typing" : ""}`);
      hideBanner("offline");
      if (turn === this.#asked) this.#draw(list);
    } catch (error) {
      showBanner("offline", "urgent", `This list is not up to date. ${error.message}`);
    }
  }

  #draw(list) {
    if (JSON.stringify(list) === this.#drawn || byId("worklist-rows").matches(":active")) return; // not under a click
    this.#drawn = JSON.stringify(list);
    this.list = list;
    const { specimens, signed, found, rows } = list;
    const totals = `${some(specimens, "specimen")}: ${number(specimens - signed)} open, ${number(signed)} signed`;
    byId("worklist-totals").textContent = found < specimens ? `${number(found)} found among ${totals}` : totals;
    byId("worklist-totals").hidden = specimens === 0;
    byId("worklist-empty").hidden = specimens > 0;
    byId("worklist-list").hidden = specimens === 0;
    byId("worklist-more").hidden = found <= rows.length;
    const nothing = element("tr", {}, element("td.muted", { colspan: 6 }, "No specimen matches."));
    refill(byId("worklist-rows"), rows.length ? rows.map(row) : nothing);
    const choice = this.#form.elements.flag;
    if (document.activeElement !== choice) this.#offerFlags(list.flags, choice.value);
    this.dispatchEvent(new Event("change"));
  }

  #offerFlags(counts, chosen) {
    const names = { "": "Any or none", urgent: "Any urgent flag", warning: "Any warning" };
    for (const code of [...Object.keys(counts), chosen].sort()) {
      names[code] ??= `${capital(code.replaceAll("_", " ").replace("wbc", "WBC"))} (${number(counts[code] ?? 0)})`;
    }
    const options = Object.entries(names).map(([value, name]) => element("option", { value }, name));
    fill(this.#form.elements.flag, options).value = chosen;
  }
}

function row(entry) {
  const link = entry.problem ? entry.link : `/?specimen=${entry.key}`;
  const name = link ? element("a", { href: link, "data-focus": entry.key }, entry.name) : entry.name;
  const isElsewhere = entry.folder && ![entry.name, "."].includes(entry.folder.split("/").at(-1));
  const [patientId, patientName] = entry.patient ?? [];
  const flags = entry.flags ?? [{ severity: entry.is_waiting ? "note" : "urgent", message: entry.problem }];
  const unshown = flags.length - FLAGS_SHOWN;
  const tone = entry.is_final
    ? ".good"
    : entry.status === "Withdrawn" || (entry.problem && !entry.is_waiting)
      ? ".urgent"
      : "";
  return element(
    link ? "tr.opens" : "tr",
    {},
    element("th", { scope: "row" }, name, isElsewhere && element("div.muted.small", {}, entry.folder)),
    element(
      "td.patient",
      {},
      patientId && element("div", {}, patientId),
      patientName && element("div.muted", {}, patientName),
    ),
    element("td.when", {}, entry.when && moment(entry.when)),
    element("td.tally", {}, !entry.problem && tally(entry)),
    element(
      "td.flags",
      {},
      entry.is_call_due && element("ul", {}, flagItem({ severity: "urgent", message: "No phone call is recorded." })),
      flags.length > 0 && element("ul", {}, flags.slice(0, FLAGS_SHOWN).map(flagItem)),
      unshown > 0 && element("div.muted.small", {}, `and ${unshown} more`),
    ),
    element(
      "td.status",
      {},
      element(`span.pill${tone}`, {}, entry.status),
      entry.signature && element("div.muted.small", {}, entry.signature.name),
    ),
  );
}

const tally = ({ leukocytes, awaiting_review }) => [
  number(leukocytes),
  element("span.noun", {}, leukocytes === 1 ? " leukocyte" : " leukocytes"),
  awaiting_review > 0 && element("span.pill.waiting", {}, `${number(awaiting_review)} to review`),
];

const earlierSearch = new URLSearchParams(history.state?.search);
start(async (vocabulary) => {
  const worklist = new Worklist(earlierSearch);
  history.replaceState({ search: `${earlierSearch}` }, "");
  // What a program built on this server adds to the list.
  for (const address of vocabulary.modules) (await import(address)).addToWorklist?.(worklist, vocabulary);
  await worklist.keepUpToDate();
});
