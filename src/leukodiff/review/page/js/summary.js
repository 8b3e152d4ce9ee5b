// The differential and its flags. Every figure arrives worked out and worded by the server.

import { byId, element, fill } from "./dom.js";
import { callReminder } from "./follow-up.js";
import { badge, capital, flagItem, some } from "./words.js";

export function showSummary(page) {
  const { specimen } = page;
  const draw = () => {
    const { summary } = specimen;
    byId("leukocytes").textContent = some(summary.leukocytes, "leukocyte");
    fillDifferential(byId("differential"), specimen);
    byId("disclaimer").textContent = `${specimen.vocabulary.disclaimer} ${summary.scope}`;
    byId("provenance").textContent = specimen.provenance;
    byId("could-move").textContent = summary.could_move;
    fill(byId("morphology"), morphologyLines(specimen));
    const leads = ({ severity }, index) => severity === "urgent" || (severity === "warning" && index === 0);
    const others = summary.flags.filter((flag, index) => !leads(flag, index));
    const leading = summary.flags.filter((flag) => !others.includes(flag)).map(flagItem);
    fill(byId("leading-flags"), leading, summary.needs_call && !summary.awaiting_review && callReminder(page));
    fill(byId("flags"), others.map(flagItem));
    const warnings = others.filter(({ severity }) => severity === "warning").length;
    byId("to-flags").textContent = `${warnings ? some(warnings, "warning") : some(others.length, "note")} ↓`;
    byId("to-flags").classList.toggle("waiting", warnings > 0);
    byId("to-flags").hidden = !others.length;
  };
  specimen.addEventListener("change", draw);
  byId("to-flags").addEventListener("click", () => byId("flags").scrollIntoView({ block: "nearest" }));
  showSmudgeRule(page);
  draw();
}

export const morphologyLines = ({ summary }) =>
  Object.entries(summary.morphology).flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);

function showSmudgeRule({ specimen, commands }) {
  const choice = byId("smudge").querySelector("select");
  const draw = () => {
    const { seen, undecided, chosen, usual } = specimen.summary.smudge;
    Object.assign(byId("smudge"), { hidden: !seen && !chosen, className: undecided ? "flag warning" : "" });
    if (byId("smudge").hidden) return;
    const rules = specimen.vocabulary.smudge_rules;
    const options = { "": undecided ? "Choose how they count…" : `As the settings say: ${rules[usual]}` };
    for (const [rule, words] of Object.entries(rules)) options[rule] = capital(words);
    fill(
      choice,
      Object.entries(options).map(([value, words]) => element("option", { value }, words)),
    );
    choice.value = chosen ?? "";
  };
  choice.addEventListener("change", () => commands.send({ do: "smudge_rule", rule: choice.value || null }).then(draw));
  specimen.addEventListener("change", draw);
  draw();
}

/** There is room for four columns. A row's tooltip has the others. */
export function fillDifferential(table, { summary, classes }) {
  const { columns, rows, per_hundred } = summary.table;
  const keys = ["count", "percent", "with_smudge" in columns ? "with_smudge" : "interval", "absolute"].filter(
    (key) => key in columns,
  );
  const row = ({ class: id, texts, marks, has_percent }) => {
    const cellClass = classes.get(id);
    const isSubtype = cellClass.id !== cellClass.label;
    const figure = (key) => {
      const mark = marks[key] && element(marks[key].length > 1 ? "b.mark.critical" : "b.mark", {}, marks[key]);
      return element(`td.${key}`, {}, mark, texts[key]);
    };
    const figures = has_percent
      ? keys.map(figure)
      : [figure("count"), element("td.muted", { colspan: keys.length - 1 }, texts.percent)];
    const all = Object.entries(texts)
      .filter(([, text]) => text)
      .map(([key, text]) => `${columns[key]}: ${text}`);
    return element(
      isSubtype ? "tr.subtype" : "tr",
      { title: [cellClass.plural, ...all].join("\n"), "data-drop": id, "data-class": id },
      element("th", { scope: "row" }, !isSubtype && badge(cellClass), cellClass.brief),
      figures,
    );
  };
  const divider = element("tr.divider", {}, element("th", { colspan: keys.length + 1 }, "Per 100 leukocytes"));
  return fill(
    table,
    element(
      "thead",
      {},
      element(
        "tr",
        {},
        element("td"),
        keys.map((key) => element("th", {}, columns[key])),
      ),
    ),
    element("tbody", {}, rows.map(row)),
    element("tbody", {}, divider, per_hundred.map(row)),
  );
}
