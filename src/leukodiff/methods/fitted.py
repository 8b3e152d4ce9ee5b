"""What the two classical methods share once fitted: the distance from known classes, and the parameter file."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from leukodiff.classes import Label
from leukodiff.decision import Rules
from leukodiff.evidence import Evidence
from leukodiff.methods.protocol import Traits
from leukodiff.model_folder import ModelFolder

Reals = NDArray[np.floating[Any]]
Classes = NDArray[np.intp]  # indices into a model's labels
PARAMETERS = "parameters.npz"
FAMILIAR_SHARE = 0.95  # of each group's own training cells


class Groups(NamedTuple):
    """A class looks different in each laboratory's stain, so its cells form one group for each."""

    members: Classes  # the group of each cell
    owners: Classes  # the class of each group

    @classmethod
    def one_a_class(cls, classes: Classes) -> Self:
        return cls(classes, np.arange(classes.max() + 1))

    def means(self, features: Reals) -> Reals:
        return np.array([features[self.members == group].mean(axis=0) for group in range(len(self.owners))])


@dataclass(frozen=True, eq=False)
class Familiarity:
    """An ellipsoid around each group. A classifier names the nearest class however far it is; this says how far."""

    centres: Reals  # (groups, features)
    whitenings: Reals  # (groups, features, features), scaled so that the ellipsoid's surface lies at 1
    owners: Classes

    @classmethod
    def fit(cls, features: Reals, groups: Groups) -> Self:
        floor = np.diag(0.02 * features.var(axis=0) + 1e-8)  # some features hardly vary within a class
        centres, whitenings = groups.means(features), []
        for group, centre in enumerate(centres):
            offsets = features[groups.members == group] - centre
            whitening = np.linalg.inv(np.linalg.cholesky(np.cov(offsets.T) + floor))
            limit = np.quantile(np.linalg.norm(offsets @ whitening.T, axis=1), FAMILIAR_SHARE)
            whitenings.append(whitening / max(limit, 1))
        return cls(centres, np.array(whitenings), groups.owners)

    def distance(self, features: Reals, index: int) -> float:
        """Return one cell's Mahalanobis distance from the nearest group of a class; above 1 it is unfamiliar."""
        own = self.owners == index
        return float(np.linalg.norm(self.whitenings[own] @ (features - self.centres[own])[..., None], axis=1).min())


def evidence_of(labels: Sequence[Label], scores: Reals, features: Reals, known: Familiarity) -> Evidence:
    """A cell is as strange as it is far from the class with the highest score."""
    shares = (scores + 1e-9) / (scores + 1e-9).sum()
    strangeness = known.distance(features, int(scores.argmax()))
    return Evidence(tuple(map(str, labels)), shares.astype(np.float32), features.astype(np.float32), strangeness)


def pack(arrays: dict[str, Any]) -> dict[str, bytes]:
    """Return the files of a model that holds `arrays`."""
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return {PARAMETERS: file.getvalue()}


def unpack(model: ModelFolder) -> dict[str, Any]:
    with np.load(io.BytesIO(model.read(PARAMETERS)), allow_pickle=False) as arrays:
        return dict(arrays)


def traits_of(model: ModelFolder, unfitted: Traits, confident: float) -> Traits:
    labels = tuple(Label(name) for name in model.manifest["labels"])
    rules = Rules(tuple(map(str, labels)), confident=confident, sure_debris=confident)
    return replace(
        unfitted, model_name=model.manifest["name"], model_checksum=model.checksum, labels=labels, rules=rules
    )
