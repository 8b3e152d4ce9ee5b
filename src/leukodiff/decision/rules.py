"""What the decision must know of a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    classes: tuple[str, ...] = ()  # as in the model's evidence
    # The share of each class in training, which its probabilities take for granted. Without it they stand as they are.
    training_mix: tuple[float, ...] = ()
    confident: float = 0.8  # a cell whose label is less likely than this is referred
    sure_debris: float = 0.9  # likewise for debris, which leaves the count unseen
    rule_out: float = 0.05  # a cell whose own evidence gives a blast equivalent this much is referred, in any film
