"""From the evidence of a specimen's cells to their labels and referrals. Nothing else gives either."""

from leukodiff.decision.rules import Rules
from leukodiff.decision.verdicts import decide, decide_alone

__all__ = ["Rules", "decide", "decide_alone"]
