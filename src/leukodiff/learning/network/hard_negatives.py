"""Mine the detector's false detections in the training pictures, so that the classifiers learn real artefacts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leukodiff.cells import Point
from leukodiff.classes import Label
from leukodiff.learning.network import augmentation, views
from leukodiff.learning.network.field_samples import DETECTION_MPP
from leukodiff.learning.network.scenes import Scene
from leukodiff.learning.network.workers import in_processes
from leukodiff.methods.network.detection import find_centres
from leukodiff.smear.runtime import Network

LEAST_PROBABILITY = 0.12  # under the threshold of a count, so that near misses are learnt too
CLEAR_UM = 11.0  # from any cell, labelled or not
SIDE = 96


def false_detections(detector: Network, scenes: Sequence[Scene], looks: int, seed: int) -> list[Scene]:
    """Return scenes centred on them. Each look is at a random place, in a random stain and at a rough scale."""
    # Only whole fields, and crops with no other stained thing in them, are sure to have all their cells labelled.
    fields = views.Pool([scene for scene in scenes if not scene.name], by_class=False)
    crops = views.Pool([scene for scene in scenes if scene.cell_known and not scene.strangers], by_class=False)
    if not (fields or crops):
        return []
    rng = np.random.default_rng(seed)
    chosen = [(fields if fields and (not crops or rng.random() < 0.5) else crops).draw(rng) for _ in range(looks)]

    def look(number: int) -> list[Point]:
        return _mistakes(detector, chosen[number], np.random.default_rng([seed, number]))

    found = {
        (scene, *np.round(np.array(place) * scene.mpp / 5)): replace(scene, name=Label.ARTEFACT, centre=place)
        for scene, places in zip(chosen, in_processes(look, range(looks)), strict=True)
        for place in places
    }
    return list(found.values())


def _mistakes(detector: Network, scene: Scene, rng: np.random.Generator) -> list[Point]:
    mpp = DETECTION_MPP * augmentation.factor(rng, 1.4)
    view = views.look_at(scene, rng, mpp, SIDE, at=views.anywhere(scene, rng, 20))
    pixels = augmentation.photograph(augmentation.restain(view.density, rng, 1.3), rng, mpp, 1)
    cells, places = np.reshape([*scene.nucleated, *scene.strangers, (-1e6, -1e6)], (-1, 2)), []
    for centre in find_centres(detector, [pixels], DETECTION_MPP, LEAST_PROBABILITY)[0]:
        place = np.linalg.solve(view.matrix[:, :2], np.array(centre) - view.matrix[:, 2])
        inside = (place > 0).all() and (place < scene.layers.shape[1::-1]).all()
        if inside and np.hypot(*(cells - place).T).min() * scene.mpp > CLEAR_UM:
            places.append(Point(*place))
    return places
