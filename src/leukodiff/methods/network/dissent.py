"""A second opinion on what the classifier takes for an artefact.

It learnt artefacts from drawn blots, so a nucleus with smooth chromatin can pass for one, and would leave the count
unseen. The finder and the stain often know better.
"""

import cv2
import numpy as np

from leukodiff.cells import Floats, RgbArray
from leukodiff.methods.network.detection import STRIDE
from leukodiff.methods.protocol import Traits
from leukodiff.smear.lighting import GLASS
from leukodiff.smear.runtime import Network
from leukodiff.smear.stain import PURPLE, nuclear_density, to_density

SMALLEST_NUCLEUS_UM2 = 35.0
AROUND_UM = 9.0
STAINED = 0.2  # the density in green above which a pixel is not glass
MAP_SIDE = 10  # squares of the finder's map, of which the middle four by four are searched
# The finder's least probability; how many times as purple as the red cells it is; the most that debris then keeps.
LIMITS = (
    (0.8, 2.5, 0.25),  # a leukocyte, referred
    (0.6, 1.5, 0.7),  # an artefact, referred
)


def most_debris(finder: Network, window: RgbArray, nucleus_logits: Floats, traits: Traits) -> float:
    """Return the highest probability that the window's middle may have of being debris."""
    if (nucleus_logits > 0).mean() * traits.window_um**2 < SMALLEST_NUCLEUS_UM2:
        return 1.0
    mpp = traits.window_um / len(window)
    far = np.hypot(*(np.indices(window.shape[:2]) - len(window) / 2)) * mpp > AROUND_UM
    surroundings = to_density(window)[far]
    red_cells = surroundings[surroundings[:, 1] > STAINED] @ PURPLE
    purple, around = nuclear_density(window, mpp) @ PURPLE, np.median(red_cells) if len(red_cells) else 0
    side = MAP_SIDE * STRIDE
    margin = max(0, round((side * traits.finding_mpp / mpp - len(window)) / 2))
    framed = cv2.copyMakeBorder(window, *(margin,) * 4, cv2.BORDER_CONSTANT, value=(GLASS,) * 3)
    (answer,) = finder([np.asarray(cv2.resize(framed, (side, side), interpolation=cv2.INTER_AREA), np.uint8)])
    nucleated = 1 / (1 + np.exp(-answer[0, 0, 3:-3, 3:-3].max()))
    return next((most for least, times, most in LIMITS if nucleated >= least and purple >= times * around), 1.0)
