"""Simulated raters, after B-Pref (Lee et al. 2021)."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from rather.feedback.answers import KINDS, Answer, Skip
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State
from rather.settings import Settings

ROUNDING = 1e-9
RECENT = 40  # scores, by whose spread a rater's eye is set


class ScoreHistory:
    """The true scores that raters have been shown."""

    def __init__(self) -> None:
        self.overall, self.recent = RunningMeanStd(), np.zeros(0)

    def update(self, scores: np.ndarray) -> None:
        self.overall.update(scores)
        self.recent = np.append(self.recent, scores)[-RECENT:]

    def state_dict(self) -> State:
        return self.overall.state_dict() | {"recent": self.recent}

    def load_state_dict(self, state: State) -> None:
        self.overall.load_state_dict(state)
        self.recent = state["recent"]


class SimulatedRater(Settings):
    """Thresholds are in standard deviations of the scores seen so far, so they suit rewards of any sign."""

    name: str
    flip: float = Field(0, ge=0, le=1, description="the share of answers given the wrong way round")
    guess: float = Field(0, ge=0, le=1, description="the share of answers given at random")
    shrug: float = Field(0, ge=0, le=1, description="the share of answers that find nothing to prefer")
    temperature: float = Field(0, ge=0, description="chooses by the softmax of returns over this")
    blur: float = Field(0, ge=0, description="misjudges each score by this much of the spread of the last 40")
    memory: float = Field(1, gt=0, le=1, description="each step counts this much of the one after it")
    jitter: float = Field(0, ge=0, description="misjudges each step's reward by noise of this size, relative to it")
    margin: float = Field(0, ge=0, description="calls scores this close equal")
    skip_below: float | None = Field(None, description="cannot tell when every item scores below this")

    def impression(self, rewards: np.ndarray, rng: np.random.Generator) -> float:
        """A clip's return, as this rater remembers it."""
        if self.jitter:
            rewards = rewards * rng.normal(1, self.jitter, len(rewards))
        weights = self.memory ** np.arange(len(rewards))[::-1]
        return float(rewards @ weights / weights.mean())

    def answer(self, kind: str, scores: np.ndarray, history: ScoreHistory, rng: np.random.Generator) -> Answer:
        """The answer about items, or steps, with these true scores, which `history` has taken in."""
        mean, spread = float(history.overall.mean), float(history.overall.spread)
        noise = self.temperature * (rng.gumbel(size=len(scores)) - np.euler_gamma)
        if self.blur:
            noise += rng.normal(0, self.blur * history.recent.std(), len(scores))
        seen = (scores + noise - mean) / spread
        if self.skip_below is not None and seen.max() < self.skip_below:
            return Skip()
        if rng.random() < self.guess:
            seen = rng.normal(size=len(scores))
        if rng.random() < self.flip:
            seen = -seen
        if rng.random() < self.shrug:
            seen = np.zeros(len(scores))
        return KINDS[kind].from_scores(seen if KINDS[kind].by_people else mean + spread * seen, self.margin + ROUNDING)


HUMAN = "human"  # the one teacher that is not simulated
TEACHERS: dict[str, Sequence[dict[str, float]]] = {
    "oracle": [{}],
    "stochastic": [{"temperature": 1}],
    "mistake": [{"flip": 0.1}],
    "fallible": [{"blur": 1 / 3, "flip": 0.05}],
    "myopic": [{"memory": 0.9}],
    "skip": [{"skip_below": -0.5}],
    "equal": [{"margin": 0.2}],
    "crowd": [{"flip": flip, "shrug": 0.05, "margin": 0.05} for flip in (0.1, 0.2, 0.3, 0.4, 0.5)],
    "noisy": [{"jitter": 0.1, "guess": 0.1}],
    "shuffled": [{"guess": 1}],
}


def simulated_raters(teacher: str) -> list[SimulatedRater]:
    """The raters behind a teacher's name. A judge function is believed as it is, like the oracle."""
    panel = TEACHERS.get(teacher)
    if panel is None:
        return [SimulatedRater(name="judge")]
    names = [teacher] if len(panel) == 1 else [f"{teacher}-{n + 1}" for n in range(len(panel))]
    return [SimulatedRater(name=name, **traits) for name, traits in zip(names, panel, strict=True)]
