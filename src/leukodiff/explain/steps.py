"""Step-by-step figures of how a method reads one cell."""

from leukodiff.cells import RgbArray, Verdict
from leukodiff.classes import LEUKOCYTES, REVIEWER_ONLY, Label
from leukodiff.decision import decide_alone
from leukodiff.differential.result import DISCLAIMER
from leukodiff.explain.figure import WRITERS
from leukodiff.explain.mircic import draw_mircic
from leukodiff.explain.network import draw_network
from leukodiff.explain.ramesh import draw_ramesh
from leukodiff.methods.mircic import Mircic
from leukodiff.methods.protocol import Method, Traits
from leukodiff.methods.ramesh import Ramesh


def draw_steps(method: Method, window: RgbArray, caption: str, file_format: str = "png") -> bytes:
    """Return the figure for the cell in the middle of an evenly lit window, cut as the method's traits ask."""
    [reading] = method.classify([window])
    verdict = decide_alone(reading.evidence, method.traits.rules)
    if isinstance(method, Ramesh):
        sheet = draw_ramesh(method, window)
    elif isinstance(method, Mircic):
        sheet = draw_mircic(method, window)
    else:
        sheet = draw_network(method.traits, window, reading, verdict)
    sheet.head(_title(verdict), f"{caption}, method {method.traits.name}", _foot(method.traits))
    return WRITERS[file_format](sheet.figure)


def _title(verdict: Verdict) -> str:
    title = f"{verdict.label.display_name}, {verdict.confidence:.0%}"
    return f"{title}. Referred to an expert: {verdict.referral}" if verdict.referral else title


def _foot(traits: Traits) -> str:
    if Label.BLAST in traits.labels:
        return DISCLAIMER
    unseen = [label for label in LEUKOCYTES if label not in (*traits.labels, *REVIEWER_ONLY)]
    return f"Not assessed by this method: {', '.join(label.display_name.lower() for label in unseen)}. {DISCLAIMER}"
