// What the app adds to the review server's two pages.

import { postJson } from "/page/js/api.js";
import { showDialog } from "/page/js/dialog.js";
import { byId, element, fill } from "/page/js/dom.js";
import { hideBanner, showBanner, toast } from "/page/js/notices.js";
import { number, some } from "/page/js/words.js";
import { API, makeShortcut, showLinks, telling } from "./shared.js";
import { addPatientPane } from "./patient.js";
import { follow, withProgress } from "./sending.js";

const MANY_AT_ONCE = ["pdf", "html", "json", "hl7", "fhir"];

const style = element("link", { rel: "stylesheet", href: "/app/page/css/app.css" });
document.head.append(style);
await new Promise((resolve) => (style.onload = style.onerror = resolve));

export default function addToSpecimen(page) {
  const { specimen } = page;
  const key = specimen.address.split("/").at(-1);
  const add = () => location.assign(`/new?specimen=${key}`);
  const title = "Add pictures, a second film, or go on counting live";
  byId("specimen-actions").append(element("button", { onclick: add, title }, "Add…"));
  const tellIfEmpty = () =>
    specimen.sources.length
      ? hideBanner("empty")
      : showBanner("empty", "note", "This specimen has no pictures yet.", { "Add some, or discard it": add });
  specimen.addEventListener("change", tellIfEmpty);
  tellIfEmpty();
  addPatientPane(page, key);
}

export function addToWorklist(worklist, vocabulary) {
  showLinks();
  const newSpecimen = () => element("a.button.primary", { href: "/new" }, "New specimen");
  const exportAll = element(
    "button",
    { onclick: () => exportSigned(worklist, vocabulary), disabled: true },
    "Export signed…",
  );
  fill(byId("worklist-actions"), exportAll, newSpecimen());
  worklist.addEventListener("change", () => {
    exportAll.disabled = !worklist.list.found_signed;
    byId("worklist-actions").hidden = !worklist.list.specimens;
  });
  fill(
    byId("worklist-empty"),
    element(
      "section.card.welcome",
      {},
      element("h2", {}, "Count your first film"),
      element(
        "p",
        {},
        "Count it live at the microscope, or from pictures, a video or a scanned slide. Then decide the doubtful cells, and sign the report.",
      ),
      element(
        "p.buttons",
        {},
        newSpecimen(),
        element("button", { onclick: telling(tryDrawnSmear) }, "Try a drawn smear"),
        element("button", { onclick: makeShortcut }, "Put a shortcut on the desktop"),
      ),
      element(
        "p.muted",
        {},
        "Reports take your laboratory's name and ranges from ",
        element("a", { href: "/laboratory" }, "Laboratory"),
        ", so enter those first.",
      ),
    ),
  );
}

async function tryDrawnSmear() {
  const work = async (progress) => follow(API, (await postJson(`${API}/new/demo`, {})).id, progress);
  const result = await withProgress("A drawn smear", work);
  if (result) location.assign(`/?specimen=${result.specimen}`);
}

async function exportSigned({ list, search }, vocabulary) {
  const formats = vocabulary.exports.filter(({ id }) => MANY_AT_ONCE.includes(id));
  const choice = element(
    "select",
    { name: "format" },
    formats.map(({ id, name }) => element("option", { value: id }, name)),
  );
  const others = list.found - list.found_signed;
  const body = [
    element(
      "p",
      {},
      `The list has ${some(list.found_signed, "signed report")}. To export fewer, search by date or patient first.`,
    ),
    others > 0 && element("p.muted", {}, `Not signed, and so left out: ${number(others)}. The zip names them.`),
    element("label", {}, "Format", choice),
  ];
  if (!(await showDialog({ title: "Export signed reports", body, confirm: "Export as a zip" }))) return;
  // Linked rather than fetched, so that it streams to the disk however large it is.
  element("a", { href: `${API}/signed/${choice.value}?${search}`, download: "" }).click();
  toast("The zip is being written to your downloads.");
}
