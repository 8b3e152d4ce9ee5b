"""Give each cell its label, and say whether an expert must see it.

A label follows the whole specimen. A referral needs only the cell's own evidence, so that no prior hides a lone blast.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Cell, Exclusion, Referral, Verdict
from leukodiff.classes import DEBRIS, LEUKOCYTES, MACHINE_LABELS, MODEL_CLASSES, NORMAL_LEUKOCYTES, Label
from leukodiff.decision.prior import ORDINARY_CELLS, Shares, with_prior
from leukodiff.decision.rules import Rules
from leukodiff.evidence import Evidence

LOUD = 0.3  # the suspicion from which a cell is shown as a possible blast equivalent
SURE_SUBTYPE = (
    0.7  # of its label's probability: bands and reactive lymphocytes raise flags, so an even chance is not enough
)
# Classes that a machine may not give but must point out, and the probability from which it does.
FINDINGS = {
    "clump": (Referral.CLUMP, 0.35),
    "abnormal_lymphocyte": (Referral.POSSIBLE_ABNORMAL_LYMPHOCYTE, 0.15),
    "plasma_cell": (Referral.POSSIBLE_PLASMA_CELL, 0.15),
}
# A leukaemia's cells can be unlike any in training, and the model wrongly sure of them. So past this share of blast
# equivalents, the evidence that refers a cell falls with the square of the share, down to LEAST_RULE_OUT.
BLAST_RICH, LEAST_RULE_OUT = 0.05, 0.001
# A model with no blast class can only find blasts strange, and many lie just inside what it knows. So past this share
# of strange cells, the strangeness that refers a cell falls with the root of the share, down to LEAST_STRANGE.
USUALLY_STRANGE, LEAST_STRANGE = 0.05, 0.7
_HARMLESS = {*NORMAL_LEUKOCYTES, *DEBRIS, Label.SMUDGE}
_IS_LEUKOCYTE, _IS_DEBRIS = np.isin(MACHINE_LABELS, LEUKOCYTES), np.isin(MACHINE_LABELS, DEBRIS)


def decide(cells: Sequence[Cell], rules: Rules) -> list[Cell]:
    """Return all of a specimen's cells with new verdicts. Those with no evidence from this model keep theirs."""
    seen = {
        at: cell.evidence for at, cell in enumerate(cells) if cell.evidence and cell.evidence.classes == rules.classes
    }
    decided = list(cells)
    if seen:
        for at, verdict in zip(
            seen, _verdicts(list(seen.values()), [cells[at].exclusion for at in seen], rules), strict=True
        ):
            cell = replace(cells[at], verdict=verdict)
            decided[at] = cell if cell.reviewer else replace(cell, label=verdict.label, subtype=verdict.subtype)
    return decided


def decide_alone(evidence: Evidence, rules: Rules) -> Verdict:
    """Return the verdict on a cell in ordinary blood. `decide` always agrees on whether it is a leukocyte."""
    return _verdicts([evidence], [None], rules)[0]


@dataclass(frozen=True, eq=False)
class ClassMap:
    """How a model's own classes fold into labels."""

    names: tuple[str, ...]
    fold: Shares  # (classes, MACHINE_LABELS): probabilities times this are those of the labels
    blast_equivalent: NDArray[np.bool_]


@cache
def class_map(names: tuple[str, ...]) -> ClassMap:
    rows = [MODEL_CLASSES[name] for name in names]
    fold = np.array([[row.label is label for label in MACHINE_LABELS] for row in rows], float)
    return ClassMap(names, fold, np.array([row.blast_equivalent for row in rows]))


def _verdicts(evidence: Sequence[Evidence], exclusions: Sequence[Exclusion | None], rules: Rules) -> list[Verdict]:
    classes = class_map(evidence[0].classes)
    shares = own = np.array([one.probabilities for one in evidence], float)
    strangeness = np.array([one.strangeness for one in evidence], float)
    whole_cells = [exclusion in (None, Exclusion.OUTSIDE_AREA) for exclusion in exclusions]
    if rules.training_mix:
        shares = with_prior(own, own[whole_cells], classes.names, rules.training_mix)
        rules = replace(rules, rule_out=_rule_out(shares[whole_cells], classes, rules.rule_out))
    if not classes.blast_equivalent.any():
        leukocytes = own @ classes.fold @ _IS_LEUKOCYTE >= 0.5
        strangeness[leukocytes] /= _strange_from(strangeness[leukocytes & whole_cells])
    return [_verdict(classes, *cell, rules) for cell in zip(own, shares, strangeness.tolist(), exclusions, strict=True)]


def _rule_out(shares: Shares, classes: ClassMap, usual: float) -> float:
    totals = shares.sum(axis=0)
    share = totals @ classes.blast_equivalent / (totals @ classes.fold @ _IS_LEUKOCYTE + ORDINARY_CELLS)
    return max(LEAST_RULE_OUT, usual * (BLAST_RICH / max(float(share), BLAST_RICH)) ** 2)


def _strange_from(strangeness: Shares) -> float:
    share = int((strangeness > 1).sum()) / (len(strangeness) + ORDINARY_CELLS)
    return max(LEAST_STRANGE, math.sqrt(USUALLY_STRANGE / max(share, USUALLY_STRANGE)))


def _verdict(
    classes: ClassMap, own: Shares, shares: Shares, strangeness: float, exclusion: Exclusion | None, rules: Rules
) -> Verdict:
    labels = shares @ classes.fold
    # First whether it is a leukocyte, which doubt between two of their classes must not tip.
    leukocyte, debris = labels @ _IS_LEUKOCYTE, labels @ _IS_DEBRIS
    best = int((labels * (_IS_LEUKOCYTE if leukocyte >= 0.5 else ~_IS_LEUKOCYTE)).argmax())
    second = next(index for index in np.argsort(-labels, kind="stable").tolist() if index != best)
    label, runner_up, confidence = MACHINE_LABELS[best], MACHINE_LABELS[second], min(1.0, float(labels[best]))
    finest = int((shares * classes.fold[:, best]).argmax())
    sure = label is Label.IMMATURE_GRANULOCYTE or shares[finest] >= SURE_SUBTYPE * confidence
    suspicion = min(1.0, float(shares @ classes.blast_equivalent))

    referral = None
    if suspicion >= LOUD or classes.blast_equivalent[finest]:
        likeliest = finest if classes.blast_equivalent[finest] else int((shares * classes.blast_equivalent).argmax())
        is_blast = MODEL_CLASSES[classes.names[likeliest]].label is Label.BLAST
        referral = Referral.POSSIBLE_BLAST if is_blast else Referral.POSSIBLE_PROMYELOCYTE
    elif exclusion is Exclusion.CUT_BY_EDGE:
        # It cannot change the count, and little can be ruled out in half a cell. But half a blast is still a finding.
        referral = Referral.RULE_OUT_BLAST if own @ classes.blast_equivalent >= LOUD else None
    elif found := _finding(classes.names, np.maximum(own, shares)):
        referral = found
    elif max(float(own @ classes.blast_equivalent), suspicion) >= rules.rule_out:
        referral = Referral.RULE_OUT_BLAST
    elif strangeness > 1:
        referral = Referral.UNFAMILIAR
    elif debris < rules.sure_debris if label in DEBRIS else confidence < rules.confident:
        # Outside the counting area only abnormal cells matter.
        harmless = exclusion is Exclusion.OUTSIDE_AREA and {label, runner_up} <= _HARMLESS
        referral = None if harmless else Referral.DOUBTFUL
    subtype = MODEL_CLASSES[classes.names[finest]].subtype if sure else None
    return Verdict(
        label, confidence, runner_up, subtype, referral, suspicion if classes.blast_equivalent.any() else None
    )


def _finding(names: Sequence[str], shares: Shares) -> Referral | None:
    found = (why for name, (why, least) in FINDINGS.items() if name in names and shares[names.index(name)] >= least)
    return next(found, None)
