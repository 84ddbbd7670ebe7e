"""How the agent has come along, by today's reward. Scores from the rewards of the time would share no scale."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from rather.control.data.episodes import Episode
from rather.control.rewards.base import StepReward
from rather.runs.checkpoints import State

STEPS, PICTURED_STEPS = 512, 24  # in a sample


@dataclass(frozen=True)
class PlaySample:
    """Some steps of some episodes, weighted so that their rewards sum to the mean return."""

    observations: np.ndarray  # [steps, 2, columns]: before and after
    actions: np.ndarray
    terminated: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, episodes: Sequence[Episode], pictured: bool, limit: int = 0) -> "PlaySample":
        """Every termination is in it. An episode that is under way is taken to go on alike up to `limit`."""
        count, rows = max(1, (PICTURED_STEPS if pictured else STEPS) // len(episodes)), []
        for number, episode in enumerate(episodes):
            last = len(episode) - episode.terminated
            length, kept = max(last, 0 if episode.over else limit), last - episode.first
            share = min(count, kept)
            places = episode.first + (np.arange(share) + (number + 0.5) / len(episodes)) * kept // max(1, share)
            steps = [(int(step), length / share) for step in places] + [(last, 1.0)] * episode.terminated
            for step, weight in steps:
                seen = episode.observations[step - episode.first :][:2]
                rows.append((seen, episode.actions[step], step == last, weight / len(episodes)))
        return cls(*map(np.array, zip(*rows, strict=True)))

    @property
    def length(self) -> float:
        """Of an episode, on average."""
        return float(self.weights.sum())

    def returns(self, model: StepReward) -> np.ndarray:
        """By each member, on the scale where an ended episode earns nothing more."""
        outputs = model.outputs(self.observations[:, 0], self.actions, self.observations[:, 1], self.terminated)
        return np.asarray((model.normalised(outputs) - model.ending) @ self.weights)


class PlayHistory:
    """A sample of the agent's play at each of its snapshots."""

    def __init__(self, model: StepReward) -> None:
        self._model, self.samples, self._returns = model, dict[int, PlaySample](), dict[int, np.ndarray]()

    def retain(self, steps: Collection[int]) -> None:
        self.samples = {step: sample for step, sample in self.samples.items() if step in steps}

    def forget_scores(self) -> None:
        self._returns = {}

    def returns(self) -> dict[int, float]:
        """The predicted return at each step."""
        self._returns = {
            step: self._returns[step] if step in self._returns else sample.returns(self._model)
            for step, sample in self.samples.items()
        }
        return {step: float(members.mean()) for step, members in self._returns.items()}

    def forfeited(self, limit: int) -> float:
        """What the agent now loses, at its present rate, by episodes that end before the time limit."""
        step, sample = max(self.samples.items())
        return max(0, self.returns()[step]) * (limit - sample.length) / sample.length * bool(sample.terminated.any())

    def curve(self) -> list[list[float]]:
        """For each sample: its step, its predicted return, and the ensemble's spread."""
        points = self.returns().items()
        return [[step, round(mean, 3), round(float(self._returns[step].std()), 3)] for step, mean in points]

    def state_dict(self) -> State:
        return {"samples": {step: vars(sample) for step, sample in self.samples.items()}}

    def load_state_dict(self, state: State) -> None:
        self.samples = {step: PlaySample(**sample) for step, sample in state["samples"].items()}
