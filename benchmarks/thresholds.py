"""Write the model card's table of thresholds from the shipped model and the code. A test checks that it is current.

python benchmarks/thresholds.py
"""

from leukodiff.cells import Referral
from leukodiff.decision import verdicts
from leukodiff.differential import alarms
from leukodiff.methods.network.ensemble import FAMILIAR_SHARE
from leukodiff.methods.registry import load_method


def referrals():
    rules = load_method().traits.rules
    reasons = {
        (Referral.POSSIBLE_BLAST, Referral.POSSIBLE_PROMYELOCYTE): (
            f"Given the whole specimen, the cell is at least {verdicts.LOUD:.0%} likely to be a blast or promyelocyte. "
            "Only these cells wear a red label."
        ),
        **{(why,): f"That class is at least {least:.0%} likely." for why, least in verdicts.FINDINGS.values()},
        (Referral.RULE_OUT_BLAST,): (
            f"The cell's own evidence gives a blast or promyelocyte at least {rules.rule_out:.1%}, in any film. "
            f"Where over {verdicts.BLAST_RICH:.0%} of the leukocytes are such cells, less is enough, down to "
            f"{verdicts.LEAST_RULE_OUT:.1%}."
        ),
        (Referral.UNFAMILIAR,): (
            f"The cell lies further from the training cells than {FAMILIAR_SHARE:.1%} of the validation cells do."
        ),
        (Referral.DOUBTFUL,): (
            f"The cell's class is under {rules.confident:.0%} likely. Debris is referred under {rules.sure_debris:.0%}."
        ),
    }
    return [("; ".join(reason).capitalize(), rule) for reason, rule in reasons.items()]


def film_alarms():
    odd, odd_share = alarms.ODD_LYMPHOCYTES_FROM
    return [
        ("Urgent", "A reviewer has confirmed a blast or promyelocyte."),
        (
            "Urgent",
            "The red-labelled cells' probabilities of being a blast or promyelocyte add up to at least "
            f"{alarms.URGENT_FROM[0]:g}, and at least {alarms.URGENT_FROM[1]:.1%} of the leukocytes.",
        ),
        ("Warning", f"That sum is at least {alarms.WARNING_FROM[0]:g}, or a cell is suggested as one."),
        (
            "Warning",
            f"At least {odd} cells, and {odd_share:.0%} of leukocytes, may be abnormal lymphocytes or plasma cells.",
        ),
        ("Warning", "A clump of cells could not be parted."),
    ]


if __name__ == "__main__":
    from figures import publish

    publish("model-card.md", "referrals", ["Reason", "When"], referrals())
    publish("model-card.md", "alarms", ["Flag", "When"], film_alarms())
