"""Adapt a model, check it on cells that it did not learn from, and write it only if it is better."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from leukodiff.cells import Floats, Mask, RgbArray
from leukodiff.classes import LEUKOCYTES, MACHINE_LABELS
from leukodiff.decision import Rules
from leukodiff.decision.verdicts import class_map
from leukodiff.errors import InputError, ModelError
from leukodiff.learning.adapt.examples import Example
from leukodiff.learning.adapt.refit import refit
from leukodiff.learning.labelled import NAMES
from leukodiff.learning.network.sharpness import best_sharpness
from leukodiff.learning.network.targets import possible_classes
from leukodiff.methods.network.ensemble import Ensemble
from leukodiff.methods.network.head import Head
from leukodiff.methods.network.method import NetworkMethod
from leukodiff.methods.protocol import Traits
from leukodiff.model_folder import check_free, write_model
from leukodiff.smear.lighting import GLASS
from leukodiff.smear.quality import MEASURING_MPP, stain_in

FEWEST_CELLS = 20
MOST_OF_A_CLASS = 300
STAIN_CELLS = 10
VIEWS = 8
FOLDS = 5
MOST_FORGOTTEN = 0.08  # of the recall of a class that the laboratory did not show
MOST_BLASTS_LOST = 0.02  # of the stored blast equivalents that are referred
LEAST_EXPECTED = 0.4  # a class that the laboratory did not show is taken to be this much rarer there, and no more
MEMORIES = (100, 300, 1000)  # the weight of the old cells, raised until too little is forgotten
MOST_WRONG, LEAST_GAIN = 0.25, 0.25  # a fit that leaves so many errors, and mends so few, has learnt noise
_LEARNT, _UNSEEN = slice(0, None, 2), slice(1, None, 2)  # half of the anchors are kept back, to check on


@dataclass(frozen=True)
class Adaptation:
    cells: dict[str, int]  # by class
    wrong_before: int
    wrong_after: int  # each cell judged by a fit that held it back
    unshown: dict[str, tuple[float, float]]  # recall before and after on stored training cells, for each other class
    false_alarms: tuple[int, int]  # cells held back that are referred as blast equivalents and are none: before, after
    blasts_referred: tuple[float, float]  # the share of the stored blast equivalents: before, after


def adapt(examples: Sequence[Example], out: Path, model: Path | None = None, seed: int = 0) -> Adaptation:
    """Write the adapted model to `out`, or raise ModelError if it would be worse than `model`."""
    check_free(out)
    rng = np.random.default_rng(seed)
    examples = _balanced(examples, rng)
    counts = Counter(str(NAMES[example.name][0]) for example in examples)
    if len(examples) < FEWEST_CELLS or len(counts) < 2:
        raise InputError(
            f"Adapting needs at least {FEWEST_CELLS} labelled cells, of two classes or more, and has {len(examples)}. "
            "In `leukodiff review`, accept or correct more cells: 100 is a good number."
        )
    method = NetworkMethod(model)
    old, rules = method.ensemble, method.traits.rules
    windows = [window for example in examples for window in _views(example.pixels, method.traits, rng)]
    views = [one.network(windows)[0].reshape(len(examples), VIEWS, -1) for one in old.classifiers]
    possible = np.array([possible_classes(example.name, old.classes) for example in examples])
    mix = (possible / possible.sum(axis=1, keepdims=True)).mean(axis=0)
    expected = np.log(np.clip(mix / rules.training_mix, LEAST_EXPECTED, 1 / LEAST_EXPECTED)).astype(np.float32)

    def refitted(among: Mask, memory: float) -> Ensemble:
        heads = [
            refit(one.head, own[among], possible[among], expected, one.head.anchors[_LEARNT], memory)
            for one, own in zip(old.classifiers, views, strict=True)
        ]
        return _with_heads(old, heads)

    recalls, referred = _on_anchors(old, rules)
    for memory in MEMORIES:
        new = refitted(np.ones(len(examples), bool), memory)
        recalls_now, referred_now = _on_anchors(new, rules)
        unshown = {label: (recall, recalls_now[label]) for label, recall in recalls.items() if label not in counts}
        if not _forgotten(unshown) and referred - referred_now <= MOST_BLASTS_LOST:
            break

    typical = [own.mean(axis=1) for own in views]
    before = old.probabilities(typical)
    after, folds = before.copy(), _folds(examples, rng)
    for fold in range(FOLDS):
        after[folds == fold] = refitted(folds != fold, memory).probabilities([own[folds == fold] for own in typical])
    harmless = ~(possible & class_map(old.classes).blast_equivalent).any(axis=1)
    result = Adaptation(
        dict(counts),
        int(_wrong(before, possible, rules).sum()),
        int(_wrong(after, possible, rules).sum()),
        unshown,
        (int(_alarming(before[harmless], rules).sum()), int(_alarming(after[harmless], rules).sum())),
        (referred, referred_now),
    )
    _decline_if_worse(result)

    # A hundred cells are no ground to be surer than before.
    caution = min(np.float32(1), best_sharpness(np.log(after + 1e-9), possible, old.classes))
    files = {name: method.model.read(name) for name in method.model.manifest["files"]}
    for name, classifier, own in zip(method.model.manifest["classifiers"], new.classifiers, views, strict=True):
        head = classifier.head
        files[f"{name}-head.npz"] = replace(
            head,
            weights=head.weights * caution,
            bias=head.bias * caution,
            anchors=np.vstack([head.anchors, own[:, 0]]),
            anchor_classes=np.vstack([head.anchor_classes, possible]),
        ).to_bytes()
    manifest = method.model.manifest
    history = [*manifest.get("adapted", []), {"from": method.traits.model_checksum, **asdict(result)}]
    stains = manifest["stains"] + _stains(examples)
    facts = {"name": out.resolve().name, "training_mix": rules.training_mix, "stains": stains, "adapted": history}
    write_model(out, "network", manifest | facts, files)
    return result


def _with_heads(ensemble: Ensemble, heads: Sequence[Head]) -> Ensemble:
    pairs = zip(ensemble.classifiers, heads, strict=True)
    return replace(ensemble, classifiers=tuple(replace(classifier, head=head) for classifier, head in pairs))


def _decline_if_worse(result: Adaptation) -> None:
    if result.wrong_after > result.wrong_before:
        raise ModelError(
            f"No model was written: on cells held back it made {result.wrong_after} errors, and the present model "
            f"makes {result.wrong_before}. Keep the present one, or label more cells."
        )
    cells = sum(result.cells.values())
    if result.wrong_after > max(MOST_WRONG * cells, (1 - LEAST_GAIN) * result.wrong_before):
        raise ModelError(
            f"No model was written: it still disagrees with {result.wrong_after} of the {cells} labels. Check that "
            "they are right, and that the cells are in focus."
        )
    before, after = result.blasts_referred
    if before - after > MOST_BLASTS_LOST:
        raise ModelError(
            f"No model was written: it would refer {after:.0%} of blasts and promyelocytes in place of {before:.0%}. "
            "Check that no such cell is labelled as another class."
        )
    if label := _forgotten(result.unshown):
        before, after = result.unshown[label]
        raise ModelError(
            f"No model was written: it would recognise {after:.0%} of {label} cells in place of {before:.0%}. "
            "Check the labels, or add cells of that class."
        )


def _forgotten(unshown: dict[str, tuple[float, float]]) -> str | None:
    losses = {label: before - after for label, (before, after) in unshown.items() if label in LEUKOCYTES}
    return next((label for label, loss in losses.items() if loss > MOST_FORGOTTEN), None)


def _stains(examples: Sequence[Example]) -> list[tuple[float, ...]]:
    """Of all the cells, and of each specimen that gave a fair number: a laboratory may have several cameras."""
    leukocytes = [example for example in examples if NAMES[example.name][0] in LEUKOCYTES]
    specimens = [name for name, cells in Counter(one.specimen for one in leukocytes).items() if cells >= STAIN_CELLS]
    groups = [leukocytes, *([one for one in leukocytes if one.specimen == name] for name in specimens)]
    return list(dict.fromkeys(stain_in([example.pixels for example in group]) for group in groups if group))


def _balanced(examples: Sequence[Example], rng: np.random.Generator) -> list[Example]:
    """Leave out cells of unknown class, and the excess of a very common one."""
    seen: Counter[str] = Counter()
    kept = []
    for index in rng.permutation(len(examples)):
        example = examples[index]
        seen[example.name] += 1
        if NAMES[example.name][0] and seen[example.name] <= MOST_OF_A_CLASS:
            kept.append(example)
    return kept


def _folds(examples: Sequence[Example], rng: np.random.Generator) -> NDArray[np.int64]:
    """Hold back whole specimens where there are enough, since cells of one film are alike."""
    specimens, which = np.unique([example.specimen for example in examples], return_inverse=True)
    if len(specimens) >= FOLDS and np.bincount(which).max() < len(examples) / 2:
        return np.asarray(rng.permutation(len(specimens))[which] % FOLDS)
    return np.arange(len(examples)) % FOLDS


def _views(pixels: RgbArray, traits: Traits, rng: np.random.Generator) -> list[RgbArray]:
    """The window as `count` would cut it, then turned, flipped and slightly zoomed."""
    middle, side = (len(pixels) - 1) / 2, traits.window_px
    zoom = MEASURING_MPP * side / traits.window_um
    views = []
    for view in range(VIEWS):
        jitter = rng.uniform(0.9, 1.1) if view else 1
        matrix = np.asarray(cv2.getRotationMatrix2D((middle, middle), 90 * view, zoom * jitter), float)
        matrix[:, 2] += (side - 1) / 2 - middle
        window = np.asarray(cv2.warpAffine(pixels, matrix, (side, side), borderValue=(GLASS,) * 3), np.uint8)
        views.append(window[::-1] if view >= 4 else window)
    return views


def _wrong(shares: Floats, possible: Mask, rules: Rules) -> Mask:
    fold = class_map(rules.classes).fold
    return np.asarray((possible @ fold)[np.arange(len(shares)), (shares @ fold).argmax(axis=1)] == 0)


def _alarming(shares: Floats, rules: Rules) -> Mask:
    return np.asarray(shares @ class_map(rules.classes).blast_equivalent >= rules.rule_out)


def _on_anchors(ensemble: Ensemble, rules: Rules) -> tuple[dict[str, float], float]:
    """Return the recall of each label on the anchors kept back, and the share of their blast equivalents referred."""
    classes, possible = class_map(rules.classes), ensemble.classifiers[0].head.anchor_classes[_UNSEEN]
    shares = ensemble.probabilities([classifier.head.anchors[_UNSEEN] for classifier in ensemble.classifiers])
    labels, right = possible @ classes.fold > 0, ~_wrong(shares, possible, rules)
    recalls = {
        str(label): round(float(right[own].mean()), 3)
        for label, own in zip(MACHINE_LABELS, labels.T & (labels.sum(axis=1) == 1), strict=True)
        if own.any()
    }
    blasts = ~(possible & ~classes.blast_equivalent).any(axis=1)
    return recalls, round(float(_alarming(shares[blasts], rules).sum() / max(1, blasts.sum())), 3)
