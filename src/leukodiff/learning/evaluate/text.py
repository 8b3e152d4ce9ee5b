"""Scores as Markdown, which reads well in a terminal and in a validation record alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from leukodiff.learning.evaluate.evaluation import Evaluation
from leukodiff.learning.evaluate.films import ORDINARY_MIX
from leukodiff.learning.evaluate.scores import MISSED, Scores


def markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(header), *([str(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)
    return "\n".join([f"### {title}", "", *lines, ""])


def tables(name: str, scores: Scores) -> Iterator[str]:
    summary: list[tuple[str, object]] = list(scores.shares.items())
    if scores.mean_recall is not None:
        summary.append(("mean recall", f"{scores.mean_recall:.1f}%"))
    if scores.calibration_error is not None:
        summary.append(("calibration error", f"{scores.calibration_error:.1f} points"))
    summary += [(f"{part} Dice", f"{dice:.3f}") for part, dice in scores.dice.items()]
    yield markdown(name, ["Measure", "Result (95% interval; cells)"], summary or [("leukocytes found", 0)])
    if not scores.recall:
        return
    rows = [(label, share, scores.precision[label]) for label, share in scores.recall.items()]
    yield markdown("By class", ["Class", "Recall", "Precision"], rows)
    if scores.subtype_recall:
        yield markdown("By subtype", ["Subtype", "Recall"], scores.subtype_recall.items())
    answers = [*scores.confusion, MISSED]
    yield markdown(
        "Confusion: the label down, the answer across",
        ["", *(answer[:6] for answer in answers)],
        [(label, *(said.get(answer, 0) for answer in answers)) for label, said in scores.confusion.items() if said],
    )
    rates = [(f"{rate}%", errors) for rate, errors in scores.error_by_referral.items()]
    yield markdown("Error against referral", ["Least confident referred", "Wrong among the rest"], rates)


def film_tables(evaluation: Evaluation, flags: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """`flags` holds the codes of each group."""
    scores, mix = evaluation.together, ", ".join(f"{label} {share}%" for label, share in ORDINARY_MIX.items())
    title = f"As {evaluation.films} " + (f"films drawn in the mix {mix}" if evaluation.drawn else "real specimens")
    if evaluation.films:
        yield markdown(title, ["Measure", "Result (95% interval; cells or films)"], scores.shares.items())
    if groups := [
        (group, f"{error:.1f}", ", ".join(flags.get(group, ()))) for group, error in scores.differential_error.items()
    ]:
        yield markdown("Unreviewed differential", ["Group", "Worst class, points off", "Flags"], groups)
