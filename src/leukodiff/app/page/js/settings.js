// The laboratory's name, stock comments, ranges and critical limits. Only what was changed is sent.

import { postJson } from "/page/js/api.js";
import { byId, element, fill } from "/page/js/dom.js";
import { capital } from "/page/js/words.js";
import { API } from "./shared.js";

const TEXTS = ["laboratory", "smudge_cells", "stock_comments"];

export function showSettings(stored, vocabulary) {
  const form = byId("settings");
  const plural = (id) => vocabulary.classes.find((cellClass) => cellClass.id === id)?.plural ?? "WBC";
  let typed;
  const changes = () =>
    Object.entries(typed).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(stored[key]));
  const noteChange = () => (byId("save").disabled = !changes().length);
  const tell = (textContent, className) => Object.assign(byId("save-note"), { textContent, className });

  /** An input that shows and sets `holder[name]`. */
  const field = (holder, name, label) =>
    element("input", {
      name,
      value: holder[name] ?? "",
      "aria-label": label,
      oninput: ({ target }) => (holder[name] = target.value),
    });

  function drawRanges() {
    const unit = byId("unit").value;
    const row = (group) => {
      const remove = () => {
        typed.ranges = typed.ranges.filter((other) => other !== group);
        drawRanges();
      };
      const oninput = ({ target }) => (group.is_own = target.checked);
      const fields = [
        field(group, "name", "Age group"),
        field(group, "from_years", `${group.name}: from`),
        field(group, "to_years", `${group.name}: under`),
        ...stored.classes.map((id) => field(group[unit], id, `${group.name}: ${plural(id)}`)),
        element("input", { type: "checkbox", checked: group.is_own, oninput, "aria-label": `${group.name}: our own` }),
        element("button.quiet", { type: "button", onclick: remove, "aria-label": `Remove ${group.name}` }, "✕"),
      ];
      return element(
        "tr",
        {},
        fields.map((one) => element("td", {}, one)),
      );
    };
    const headings = ["Age group", "From, years", "Under", ...stored.classes.map(plural), "Ours", ""];
    fill(
      byId("ranges"),
      element(
        "thead",
        {},
        element(
          "tr",
          {},
          headings.map((text) => element("th", {}, text)),
        ),
      ),
      element("tbody", {}, typed.ranges.map(row)),
    );
    noteChange();
  }

  function draw() {
    typed = structuredClone(stored);
    for (const name of TEXTS) form.elements[name].value = typed[name];
    const names = new Set(["wbc", ...stored.classes, ...Object.keys(stored.critical)]);
    fill(
      byId("critical"),
      [...names].map((id) =>
        element("label", {}, plural(id), field(typed.critical, id, `Critical limits: ${plural(id)}`)),
      ),
    );
    drawRanges();
  }

  const rules = Object.entries(vocabulary.smudge_rules);
  fill(
    form.elements.smudge_cells,
    rules.map(([value, words]) => element("option", { value }, capital(words))),
  );
  for (const name of TEXTS) form.elements[name].addEventListener("input", ({ target }) => (typed[name] = target.value));
  form.addEventListener("input", () => noteChange() || tell("Not saved yet.", "muted"));
  byId("unit").addEventListener("change", drawRanges);
  byId("add-age").addEventListener("click", () => {
    typed.ranges.push({ name: "", from_years: "", to_years: "", absolute: {}, percent: {}, is_own: true });
    drawRanges();
    byId("ranges").querySelector("tbody tr:last-child input").focus();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      stored = await postJson(`${API}/settings`, Object.fromEntries(changes()));
      draw();
      tell("✓ Saved. It applies to the specimens that are counted from now on.", "muted");
    } catch (error) {
      tell(`Not saved. ${error.message}`, "urgent");
    }
  });
  addEventListener("beforeunload", (event) => changes().length && event.preventDefault());
  draw();
}
