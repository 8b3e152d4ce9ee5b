"""Judge labelled cells alone, or together as films, and score the films' alarms.

Pictures with no stated patient must not be judged as one specimen: a set that is mostly blasts would be its own hint.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leukodiff.cells import Cell, Exclusion
from leukodiff.classes import Label
from leukodiff.decision import Rules, decide
from leukodiff.differential.alarms import film_alarms
from leukodiff.learning.evaluate.matching import Match
from leukodiff.learning.evaluate.scores import Share, is_referred
from leukodiff.specimen import Severity

Film = list[Match]

ORDINARY_MIX = {Label.NEUTROPHIL: 60, Label.LYMPHOCYTE: 30, Label.MONOCYTE: 6, Label.EOSINOPHIL: 3, Label.BASOPHIL: 1}
FILMS, CELLS = 100, 100
BLASTS = (0, 1, 3)  # in the drawn films
FEWEST_CELLS = 10  # in a patient's film whose alarms are scored


def judged(film: Sequence[Match], rules: Rules) -> Film:
    """Decide the cells that were found as one specimen."""
    cells = iter(decide([_first_view(match.found) for match in film if match.found], rules))
    return [replace(match, found=next(cells)) if match.found else match for match in film]


def alone(matches: Sequence[Match], rules: Rules) -> Film:
    """Decide each cell as if it were the only one, keeping the reason why it is not counted, if there is one."""
    return [
        replace(one, found=replace(one.found, exclusion=match.found.exclusion)) if one.found and match.found else one
        for match in matches
        for one in judged([match], rules)
    ]


def real_films(matches: Sequence[Match]) -> list[Film]:
    """The patients or slides that the set names, as they were counted."""
    groups = defaultdict(list)
    for match in matches:
        groups[match.picture.group].append(match)
    return [film for group, film in groups.items() if group]


def drawn_films(matches: Sequence[Match], rules: Rules) -> list[Film]:
    """Draw films in ORDINARY_MIX, as far as the set has its classes, some with a few of its blasts."""
    rng = np.random.default_rng(0)
    by_label = defaultdict(list)
    for match in matches:
        by_label[match.truth and match.truth.label].append(match)
    normal = [match for label in ORDINARY_MIX for match in by_label[label]]
    if not normal:
        return []
    odds = np.array([share / len(by_label[label]) for label, share in ORDINARY_MIX.items() for _ in by_label[label]])
    blasts, films = by_label[Label.BLAST], []
    for count in BLASTS if blasts else BLASTS[:1]:
        for _ in range(FILMS):
            film = [normal[index] for index in rng.choice(len(normal), CELLS - count, p=odds / odds.sum())]
            films.append(judged(film + [blasts[rng.integers(len(blasts))] for _ in range(count)], rules))
    return films


def alarm_scores(films: Sequence[Film]) -> dict[str, Share]:
    normal, lone, leukaemic = [], [], []
    for film in films:
        if len(film) < FEWEST_CELLS:
            continue
        blasts = [match for match in film if match.truth and match.truth.is_blast_equivalent]
        flags = list(film_alarms([match.found for match in film if match.found]))
        severities = {flag.severity for flag in flags if "blast" in flag.code or "promyelocyte" in flag.code}
        if not blasts:
            normal.append(severities)
        elif len(blasts) == 1:
            lone.append(is_referred(blasts[0].found))
        elif len(blasts) >= 0.03 * len(film):
            leukaemic.append(Severity.URGENT in severities)
    shares = {
        "films with no blast equivalent: warned of one": Share.of(normal),
        "films with no blast equivalent: urgent": Share.of(Severity.URGENT in severities for severities in normal),
        "films with one: it is referred": Share.of(lone),
        "films with 3 or more in 100: urgent": Share.of(leukaemic),
    }
    return {name: share for name, share in shares.items() if share.whole}


def _first_view(cell: Cell) -> Cell:
    return replace(cell, exclusion=None) if cell.exclusion is Exclusion.DUPLICATE else cell
