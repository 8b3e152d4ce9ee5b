// A specimen's Patient tab: the earlier results as plots and a table, and their abnormal cells beside today's.

import { getJson } from "/page/js/api.js";
import { element, fill } from "/page/js/dom.js";
import { badge, flagItem, moment, number, some } from "/page/js/words.js";
import { API } from "./shared.js";
import { plot } from "./plot.js";

const UNITS = { absolute: "in 10⁹/L", percent: "in percent" };
const PICTURE_PX = 112;

export function addPatientPane({ specimen, stage }, key) {
  const node = element("div", { id: "patient-pane" });
  const tally = element("span.muted");
  let [asked, patient, unit] = [0, null, null];
  const pane = { name: "Patient", node, opened: load };
  stage.add(pane);
  pane.tab.append(tally);

  async function load() {
    const turn = ++asked;
    try {
      const history = await getJson(`${API}/specimens/${key}/patient`);
      if (turn === asked) draw(history);
    } catch (error) {
      fill(node, element("ul", {}, flagItem({ severity: "urgent", message: error.message })));
    }
  }

  function draw(history) {
    const { results, earlier, flags } = history;
    tally.textContent = earlier ? `${number(earlier)} earlier` : "";
    // An unsigned result carries these flags itself. A signed one keeps those that were signed.
    const untold = flags.filter(({ message }) => !specimen.summary.flags.some((flag) => flag.message === message));
    const flagList = untold.length > 0 && element("ul", {}, untold.map(flagItem));
    if (!earlier) {
      const why = specimen.summary.details.patient_id
        ? "This patient has no earlier result here."
        : "Give the patient id, and the patient's earlier results show here.";
      return fill(node, flagList, element("p.muted", {}, why));
    }
    const shown = unit ?? (results.every(({ wbc }) => wbc) ? "absolute" : "percent");
    const onchange = ({ target }) => {
      unit = target.value;
      draw(history);
    };
    const units = Object.entries(UNITS).map(([value, name]) =>
      element("option", { value, selected: value === shown }, name),
    );
    const classes = history.classes.map((id) => specimen.classes.get(id));
    const note = "Bars and small figures are 95% intervals of the counting error. An open circle is not signed.";
    fill(
      node,
      flagList,
      element(
        "section.card",
        {},
        element(
          "div.buttons",
          {},
          element("h2", {}, "Over time"),
          element("select.last", { onchange, "aria-label": "Unit" }, units),
        ),
        element("div.scrolls", {}, table(results, classes, shown)),
        element(
          "div.plots",
          {},
          classes.map((cellClass) => plot(results, cellClass, shown)),
        ),
        element("p.muted.small", {}, note, earlier >= results.length && ` These are the latest ${results.length}.`),
      ),
      results.some(({ abnormal }) => abnormal) && abnormalCells(results, specimen),
    );
  }

  const follow = () => {
    const { patient_id, patient_name, born, collected } = specimen.summary.details;
    const now = JSON.stringify([patient_id, patient_name, born, collected]);
    if (now !== patient || stage.current === pane) load();
    patient = now;
  };
  specimen.addEventListener("change", follow);
  follow();
}

function table(results, classes, unit) {
  const figure = (point) => element("td", {}, point ? [point.text, element("small", {}, point.interval)] : "–");
  const row = (result) => {
    const isNow = result === results.at(-1);
    const name = isNow ? result.specimen_id : element("a", { href: `/?specimen=${result.key}` }, result.specimen_id);
    return element(
      isNow ? "tr.now" : "tr",
      {},
      element("td", {}, name, element("small", {}, isNow ? "This specimen" : result.status)),
      element("td.date", {}, moment(result.when)),
      element("td", {}, number(result.leukocytes)),
      element("td", {}, result.wbc ?? "–"),
      classes.map(({ id }) => figure(result.lines[id]?.[unit])),
    );
  };
  const headings = ["Specimen", "Date", "Cells", "WBC", ...classes.map(badge)];
  return element(
    "table.figures",
    {},
    element(
      "thead",
      {},
      element(
        "tr",
        {},
        headings.map((heading) => element("th", {}, heading)),
      ),
    ),
    element("tbody", {}, results.toReversed().map(row)),
  );
}

/** Every cell's picture shows the same number of micrometres, whatever the microscope. */
function abnormalCells(results, { classes, vocabulary }) {
  const film = (result) => {
    const tile = (cell) => {
      const cellClass = classes.get(cell.class);
      const src = `/api/specimens/${result.key}/cells/${cell.id}/picture.jpg?run=${result.run}`;
      return element(
        "figure",
        {},
        element("div.picture", {}, element("img", { src, alt: "" })),
        element(
          "figcaption.caption",
          { "data-label": cellClass.label },
          element("span.name", {}, cellClass.brief),
          cell.confirmed && element("span.confirmed", {}, "✓"),
        ),
      );
    };
    const title = result === results.at(-1) ? "This specimen" : `${result.specimen_id}, ${moment(result.when)}`;
    const count =
      result.abnormal > result.cells.length
        ? `${result.cells.length} of ${some(result.abnormal, "cell")}`
        : some(result.abnormal, "cell");
    return element(
      "div",
      {},
      element("h3", {}, title, element("span.muted", {}, ` · ${count}`)),
      element("div.cell-row", {}, result.cells.map(tile)),
    );
  };
  const bar = element("span.scale-bar.last", {}, "10 µm");
  bar.style.width = `${(10 * PICTURE_PX) / vocabulary.picture_um}px`;
  const heading = element("div.buttons", {}, element("h2", {}, "Abnormal cells, at one scale"), bar);
  return element(
    "section.card",
    {},
    heading,
    results
      .filter(({ cells }) => cells)
      .toReversed()
      .map(film),
  );
}
