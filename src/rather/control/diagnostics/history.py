"""How the agent has come along, by today's reward. Scores from the rewards of the time would share no scale."""

from collections.abc import Sequence

import numpy as np

from rather.control.data.segments import Segment
from rather.control.rewards.ensemble import RewardEnsemble
from rather.runs.checkpoints import State

SAMPLES = 64  # at most, over a run
STEPS, PICTURED_STEPS = 128, 16  # in each


class PlayHistory:
    """A few steps of the agent's play from each of many points in its training."""

    def __init__(self) -> None:
        self.samples: list[State] = []
        self._points: list[list[float]] = []

    def add(self, step: int, recent: Sequence[Segment], pictured: bool) -> None:
        places = [(each, n) for each in recent for n in range(each.steps + each.padding)]
        chosen = [places[n] for n in np.linspace(0, len(places) - 1, PICTURED_STEPS if pictured else STEPS, dtype=int)]
        real = [each.single_step(n) for each, n in chosen if n < each.steps]
        if len(self.samples) == SAMPLES:
            self.samples, self._points = self.samples[::2], self._points[::2]
        self.samples.append(
            {
                "step": step,
                "observations": np.stack([each.observations for each in real]),
                "actions": np.concatenate([each.actions for each in real]),
                "terminated": np.array([each.terminated for each in real]),
                "absorbed": len(chosen) - len(real),
            }
        )

    def forget_scores(self) -> None:
        self._points = []

    def curve(self, model: RewardEnsemble) -> list[list[float]]:
        """For each sample: its step, its mean reward, and the ensemble's spread."""
        for sample in self.samples[len(self._points) :]:
            before, after = sample["observations"].swapaxes(0, 1)
            features = model.features(before, sample["actions"], after, sample["terminated"])
            rewards = model.normalised(model.outputs(features))
            mean = (rewards.mean(0).sum() + sample["absorbed"] * model.ending) / (len(before) + sample["absorbed"])
            self._points.append([sample["step"], round(float(mean), 3), round(float(rewards.mean(1).std()), 3)])
        return self._points
