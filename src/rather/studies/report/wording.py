"""What a report calls things, for each kind of run."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Wording:
    """A report's labels and captions."""

    score: str  # on an axis
    scoring: str
    curves: str
    measured: str  # on a curve's axis
    predicted: str
    diagnostics_title: str
    diagnostics: str


CONTROL = Wording(
    score="mean return",
    scoring="The score is the policy's mean return in the stock environment. "
    "Normalised, a random policy is 0 and the best true-reward variant is 1.",
    curves="training episodes",
    measured="true return",
    predicted="predicted return",
    diagnostics_title="The learned reward against the true one",
    diagnostics="Medians over seeds, on steps of a random policy and of the final one. EPIC is 0 for rewards that "
    "differ only by scale and shaping, and 0.71 for unrelated ones. It rests on a regression of the true reward, so "
    "trust it only where that fit is near 1.",
)
JUDGED = replace(
    CONTROL,
    score="the judge's score",
    scoring="A judge's score is its mean over the clips of the policy's episodes in the stock environment. "
    "Normalised, a random policy is 0 and the task's best run is 1.",
    measured="the judge's score",
    diagnostics_title="The learned reward against the judge",
    diagnostics="Medians over seeds, on clips of a random policy and of the trained one. EPIC is 0 for rewards that "
    "differ only by scale and shaping, and 0.71 for unrelated ones. It needs a judge that sums or averages over steps, "
    "and rests on a regression of those, so trust it only where that fit is near 1.",
)
MIXED = replace(
    CONTROL,
    scoring=f"{JUDGED.scoring} Without a judge the score is the mean return, and 1 is the best true-reward variant.",
    diagnostics_title="The learned reward against the judge, or the true reward",
    diagnostics=JUDGED.diagnostics,
)
TEXT = Wording(
    score="win rate",
    scoring="The score is the policy's win rate over its reference, under the judge.",
    curves="training batches",
    measured="true return",
    predicted="the reward model's score",
    diagnostics_title="Reward models and policies",
    diagnostics="Medians over seeds. Accuracy is on held-out labels, and KL is in nats a reply.",
)
