"""How much each rater and each answer should count, from how often they agree with held-out predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rather.feedback.agreement import Share, agreement_of_models
from rather.feedback.predictions import Prediction, tally
from rather.feedback.records import ASSUMED, Label, is_model

# Skill 1 is as careful as raters come, 0 is random and -1 is inverted. Most raters are careful.
SKILLS = np.array([-1, -0.5, 0, 0.25, 0.5, 0.75, 1])
PRIOR = np.array([0.04, 0.01, 0.1, 0.03, 0.05, 0.12, 0.65])
CEILINGS = np.linspace(0.55, 0.98, 44)  # how often the model might agree with a rater of skill 1
# How often careful people agree, and how many answers' worth of that a model is credited with at first.
AMONG_PEOPLE, TRUSTED_FOR = 0.8, 2


@dataclass(frozen=True)
class Reliability:
    """How much a rater's answers count in training."""

    weight: float = 1.0  # from 0 to 1
    flag: str | None = None  # "random" or "inverted"


def estimate(tallies: Mapping[str, tuple[float, float]]) -> dict[str, Reliability]:
    """Each rater's reliability, from their counts of agreement and disagreement with the model.

    A rater agrees with probability 1/2 + skill × (ceiling − 1/2). The ceiling, which is the model's own
    accuracy, is inferred too: a model that knows little condemns nobody.
    """
    tallies = {rater: counts for rater, counts in tallies.items() if not is_model(rater)}
    if len(tallies) < 2:
        return dict.fromkeys(tallies, Reliability())
    agreed, differed = np.array(list(tallies.values())).T[..., None, None]
    chance = 0.5 + (CEILINGS[:, None] - 0.5) * SKILLS  # [ceilings, skills]
    joint = agreed * np.log(chance) + differed * np.log1p(-chance) + np.log(PRIOR)  # [raters, ceilings, skills]
    by_ceiling = np.logaddexp.reduce(joint, axis=2, keepdims=True)
    ceiling = by_ceiling.sum(axis=0) - np.logaddexp.reduce(by_ceiling.sum(axis=0))
    posterior = np.exp(joint - by_ceiling + ceiling).sum(axis=1)  # [raters, skills]
    weights = posterior @ SKILLS.clip(0)
    return {
        rater: Reliability(float(weight / weights.max()), _flag(belief))
        for rater, weight, belief in zip(tallies, weights, posterior, strict=True)
    }


def distrusted(predictions: Sequence[Prediction]) -> list[str]:
    """The raters who count for less than half."""
    return [rater for rater, each in estimate(tally(predictions)).items() if each.weight < 0.5]


def label_weights(labels: Sequence[Label], predictions: Sequence[Prediction]) -> np.ndarray:
    """Each answer's weight, which is its rater's."""
    raters = assess(labels, predictions)
    return np.array([raters.get(label.rater, Reliability()).weight for label in labels])


def peers(labels: Sequence[Label]) -> np.ndarray:
    """For each answer its rater's number, if only people answered. A reward would side with a model against them."""
    names = [label.rater for label in labels]
    equals = all(name != ASSUMED and not is_model(name) for name in names)
    return np.unique(names, return_inverse=True)[1] * equals


def assess(labels: Sequence[Label], predictions: Sequence[Prediction]) -> dict[str, Reliability]:
    """A model gives most of the answers, so the reward sides with it. It is weighed by how often people do."""
    return estimate(tally(predictions)) | {
        model: _against_people(share) for model, share in agreement_of_models(labels).items()
    }


def _against_people(agreement: Share) -> Reliability:
    agreed = (agreement.value or 0) * agreement.answers
    share = (agreed + TRUSTED_FOR * AMONG_PEOPLE) / (agreement.answers + TRUSTED_FOR)
    weight = float(np.clip((share - 0.5) / (AMONG_PEOPLE - 0.5), 0, 1))
    return Reliability(weight, "inverted" if share < 0.35 else "random" if weight < 0.3 else None)


def _flag(belief: np.ndarray) -> str | None:
    if belief[SKILLS < 0].sum() > 0.9:  # a run of bad luck can make a random rater look so
        return "inverted"
    return "random" if belief[SKILLS <= 0.5].sum() > 0.6 else None
