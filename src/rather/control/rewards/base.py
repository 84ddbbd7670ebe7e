"""What every reward model for control does, and what its trainer shows of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from rather.control.data.episodes import Window
from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.rewards.sight import Sight
from rather.errors import RatherError
from rather.feedback.predictions import Prediction
from rather.feedback.records import Label
from rather.loop.protocols import RewardModel
from rather.runs.checkpoints import State

CLIPS = 64  # read at a time


class StepReward(ABC):
    """`reward(observation, action, next_observation, terminated=False)` gives a float, or an array for a batch.

    An episode's end is worth 0 on this scale, so a learner can treat termination in the usual way.
    It has several members, whose spread is its doubt. A clip's score is `sharpness` times its mean output.
    """

    KIND: ClassVar[str]
    sight: Sight | None = None  # if it was taught on video

    def __init__(self, spaces: Spaces, members: int, sharpness: float) -> None:
        self.spaces, self.members, self.sharpness = spaces, members, sharpness
        # Until there is something to learn from, every reward is 0.
        self._centres, self._gains = np.zeros((2, members, 1), np.float32)
        self.ending = 0.0  # the reward of each step after a termination

    def __call__(self, observation: Any, action: Any, next_observation: Any, terminated: Any = False) -> Any:
        try:
            seen = map(self.sight or (lambda each: each), (observation, next_observation))
            before, after = map(self.spaces.observation.encode, seen)
            action = np.zeros((*before.shape[:-1], 1)) if action is None else action  # videos have none
            actions = self.spaces.action.within_bounds(self.spaces.action.encode(action))
            rewards = self.rewards(before, actions, after, terminated) - self.ending
        except (ValueError, KeyError, IndexError, TypeError) as error:
            remedy = ". Take it from the run's make_env()" if self.spaces.stock else ""
            raise RatherError(f"That step is not from the spaces the reward model knows: {error}{remedy}") from error
        return rewards if rewards.ndim else float(rewards)

    @abstractmethod
    def outputs(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """What each member makes of each row: [members, rows]."""

    @abstractmethod
    def absorbing_outputs(self) -> np.ndarray:
        """What each makes of a step in the absorbing state: [members, 1]."""

    def reorder(self, spaces: Spaces) -> None:
        """Gives the same rewards from the rows of `matching` spaces, whose columns may lie in another order."""
        if spaces.action.description != self.spaces.action.description:
            raise RatherError("That reward took the action space's huge bounds for real ones. Teach a new one.")
        self._reorder(spaces)
        self.spaces = spaces

    @abstractmethod
    def _reorder(self, spaces: Spaces) -> None: ...

    @property
    def informed(self) -> bool:
        return bool(self._gains.any())

    @property
    def pictured(self) -> bool:
        return bool(self.spaces.observation.images)

    def step_outputs(self, segments: Iterable[Segment]) -> list[np.ndarray]:
        """For each segment, [members, steps + padding]."""
        found, absorbing = [], self.absorbing_outputs()
        for some in batches(segments):
            real = np.split(self.outputs(*steps_of(some)), np.cumsum([each.steps for each in some])[:-1], 1)
            found += [
                np.hstack([part, absorbing.repeat(each.padding, 1)]) for part, each in zip(real, some, strict=True)
            ]
        return found

    def scores(self, segments: Sequence[Segment]) -> np.ndarray:
        """What the likelihoods take: [members, segments]."""
        return np.stack([self.sharpness * outputs.mean(axis=1) for outputs in self.step_outputs(segments)], axis=1)

    def normalised(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray((outputs - self._centres) * self._gains)

    def rewards(
        self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: ArrayLike = False
    ) -> np.ndarray:
        """What a learner is trained on."""
        shape = actions.shape[:-1]
        before, actions, after = (each.reshape(-1, each.shape[-1]) for each in (before, actions, after))
        return self.verdict(self.outputs(before, actions, after, np.full(shape, ends, bool).ravel())).reshape(shape)

    def verdict(self, outputs: np.ndarray) -> np.ndarray:
        """The mean of the normalised members."""
        return np.asarray(self.normalised(outputs).mean(axis=0))

    def normalise(self, centres: np.ndarray, spreads: np.ndarray) -> None:
        """Takes each member's mean and spread over the rated steps: [members, 1]."""
        self._centres, self._gains = centres, 1 / spreads
        self.ending = float(self.normalised(self.absorbing_outputs()).mean())

    def silence(self) -> None:
        self._gains, self.ending = np.zeros_like(self._gains), 0.0

    def state_dict(self) -> State:
        scaling = {"centres": self._centres, "gains": self._gains, "ending": self.ending}
        return {
            "kind": self.KIND,
            "spaces": self.spaces.describe(),
            "sight": self.sight and self.sight.state_dict(),
        } | scaling

    def load_state_dict(self, state: State) -> None:
        self._centres, self._gains, self.ending = state["centres"], state["gains"], state["ending"]


class SegmentTrainer(RewardModel[Window]):
    """The loop's reward model for control: a reward, and the segments that were rated."""

    model: StepReward
    segments: Mapping[str, Segment]
    outputs: dict[str, np.ndarray]  # for each segment of the last fit, [members, steps + padding]

    @property
    def informed(self) -> bool:
        return self.model.informed

    def scores(self, candidates: Sequence[Window]) -> np.ndarray:
        if self.model.pictured and not self.informed:  # looking would take long, and tell nothing
            return np.zeros((self.model.members, len(candidates)))
        return self.model.scores([window.segment for window in candidates])


class FixedReward(SegmentTrainer):
    """One that was given, and that no answer changes. Its own file holds it."""

    def __init__(self, model: StepReward) -> None:
        self.model, self.segments, self.outputs = model, {}, {}

    def load(self, labels: Sequence[Label]) -> Sequence[Label]:
        return []

    def predictions(self) -> list[Prediction]:
        return []

    def fit(self, weights: np.ndarray) -> float:
        return 0

    def forget(self) -> None: ...

    def state_dict(self) -> State:
        return {}

    def load_state_dict(self, state: State) -> None: ...


def any_preference(labels: Iterable[Label]) -> bool:
    return any(any(label.verdicts().values()) for label in labels)


def batches(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    remaining = iter(segments)
    return iter(lambda: list(islice(remaining, CLIPS)), [])


def steps_of(segments: Sequence[Segment]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Their rows: before, action, after, and whether the episode terminates."""
    parts = [(each.observations[:-1], each.actions, each.observations[1:], each.endings) for each in segments]
    before, actions, after, ends = map(np.concatenate, zip(*parts, strict=True))
    return before, actions, after, ends
