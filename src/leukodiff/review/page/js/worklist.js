// Every specimen under the served folder, in the server's order: the flagged and unfinished first.

import { getJson } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { start } from "./start.js";
import { flagItem, moment, number, some, statusWords } from "./words.js";

const PAGE = 200;

async function showWorklist() {
  const specimens = await getJson("api/specimens");
  const search = byId("worklist-search");
  let limit = PAGE;
  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const matches = specimens.filter((entry) =>
      `${entry.name} ${entry.folder} ${entry.patient_id ?? ""}`.toLowerCase().includes(wanted),
    );
    const nothing = element("tr", {}, element("td.muted", { colspan: 7 }, "No specimen matches."));
    fill(byId("worklist-rows"), matches.length ? matches.slice(0, limit).map(row) : nothing);
    byId("worklist-more").hidden = matches.length <= limit;
  }
  search.addEventListener("input", draw);
  byId("worklist-more").addEventListener("click", () => {
    limit += PAGE;
    draw();
  });
  const signed = specimens.filter((entry) => entry.signature).length;
  byId("worklist-totals").textContent =
    `${some(specimens.length, "specimen")}: ${number(specimens.length - signed)} open, ${number(signed)} signed`;
  draw();
}

function row(entry) {
  const folder = ![entry.name, "."].includes(entry.folder) && element("div.muted.small", {}, entry.folder);
  if (entry.problem) {
    const problem = element("ul", {}, flagItem({ severity: "urgent", message: entry.problem }));
    return element("tr", {}, element("th", {}, entry.name), element("td", { colspan: 6 }, problem));
  }
  const status = element(
    entry.signature ? "span.pill.good" : "span.pill",
    {},
    statusWords(entry.status, entry.signature),
  );
  const more = entry.flags.length > 2 && element("div.muted.small", {}, `and ${entry.flags.length - 2} more`);
  return element(
    "tr.opens",
    {},
    element("th", {}, element("a", { href: `?specimen=${entry.key}` }, entry.name), folder),
    element("td", {}, entry.patient_id),
    element("td.when", {}, moment(entry.counted_at)),
    element("td.number", {}, number(entry.leukocytes)),
    element(
      "td.number",
      {},
      entry.awaiting_review ? element("span.pill.waiting", {}, number(entry.awaiting_review)) : "–",
    ),
    element("td.flags", {}, element("ul", {}, entry.flags.slice(0, 2).map(flagItem)), more),
    element("td", {}, status, entry.signature && element("div.muted.small", {}, entry.signature.name)),
  );
}

start(showWorklist);
