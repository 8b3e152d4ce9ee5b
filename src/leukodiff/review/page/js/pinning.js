// Pin a feature to the selected cell, whose picture the report then shows.

import { showDialog } from "./dialog.js";
import { element } from "./dom.js";
import { toast } from "./notices.js";
import { capital } from "./words.js";

export async function pinToSelected({ specimen, selection, commands }) {
  const [cell, another] = selection.cells;
  if (!cell || another || !commands.canSee(cell)) return toast("Select one cell first.");
  const { features, lineages, grades } = specimen.vocabulary;
  const findings = features.flatMap((feature) =>
    (feature.grades.length ? feature.grades : [null]).map((grade) => ({ ...feature, grade })),
  );
  const option = (finding) => {
    const words = [capital(finding.name), grades[finding.grade]].filter(Boolean).join(", ");
    return element("option", { value: findings.indexOf(finding) }, words);
  };
  const group = (id) =>
    element(
      "optgroup",
      { label: lineages[id] },
      findings.filter(({ lineage, group }) => lineage === id && !group).map(option),
    );
  const groups = [...new Set(["white_cells", ...Object.keys(lineages)])].map(group);
  const choice = element("select", { size: 14, required: true, autofocus: true, "aria-label": "Feature" }, groups);
  choice.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    choice.form.querySelector(".primary").click();
  });
  if (!(await showDialog({ title: `What does cell ${cell.id} show?`, body: choice, confirm: "Pin" }))) return;
  const { id, grade } = findings[choice.value];
  const answer = await commands.send({ do: "finding", feature: id, grade, cell: cell.id });
  if (answer?.said) toast(answer.said);
}
