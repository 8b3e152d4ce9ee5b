"""Score one labelled set twice: each cell judged alone, and as films."""

from dataclasses import dataclass

from leukodiff.decision import Rules
from leukodiff.learning.evaluate import films
from leukodiff.learning.evaluate.matching import Trial
from leukodiff.learning.evaluate.scores import Scores, labels_unchanged, score


@dataclass(frozen=True)
class Evaluation:
    alone: Scores
    together: Scores  # with the films' alarms
    films: int
    drawn: bool  # whether the films are drawn from the set's cells, because it names no patients or slides


def evaluate(trial: Trial, rules: Rules, *, crops: bool, unaltered: Trial | None = None) -> Evaluation:
    """`unaltered` is a trial of the same pictures before they were resized or turned."""
    cells = films.alone(trial.matches, rules)
    alone = score(cells, crops=crops)
    if unaltered:
        alone.shares["labels unchanged"] = labels_unchanged(films.alone(unaltered.matches, rules), cells)
    real = films.real_films(trial.matches)
    specimens = real or films.drawn_films(trial.matches, rules)
    together = score([match for film in specimens for match in film], crops=True, outlines=False)
    together.shares.update(films.alarm_scores(specimens))
    return Evaluation(alone, together, len(specimens), not real)
