"""A replay buffer whose rewards can be replaced."""

import numpy as np

from rather.control.learners.base import Rewards
from rather.control.rollout import Transitions
from rather.control.spaces import Spaces
from rather.runs.checkpoints import State

CHUNK = 16_384


class Replay:
    """One row a transition: observation, action, next observation, reward, mixed in, terminated."""

    def __init__(self, spaces: Spaces, megabytes: int) -> None:
        widths = [spaces.observation.width, spaces.action.width, spaces.observation.width, 1, 1, 1]
        self._edges = np.cumsum(widths)[:-1]
        # The system gives it memory only as rows are written.
        self._rows = np.empty((megabytes * 2**20 // (4 * sum(widths)), sum(widths)), np.float32)
        self._added = 0

    def add(self, steps: Transitions, rewards: np.ndarray) -> None:
        columns = (steps.observations, steps.actions, steps.next_observations)
        rows = np.concatenate([*columns, np.stack([rewards, steps.mixed_in, steps.terminated], axis=-1)], axis=-1)
        self._rows[(self._added + np.arange(rewards.size)) % len(self._rows)] = rows.reshape(rewards.size, -1)
        self._added += rewards.size

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> list[np.ndarray]:
        return np.split(self._rows[rng.integers(len(self._filled), size=shape)], self._edges, axis=-1)

    def relabel(self, rewards: Rewards) -> None:
        for start in range(0, len(self._filled), CHUNK):
            before, actions, after, stored, *_ = np.split(self._filled[start : start + CHUNK], self._edges, axis=-1)
            stored[:, 0] = rewards(before, actions, after)

    def state(self) -> State:
        return {"rows": self._filled, "added": self._added}

    def restore(self, state: State) -> None:
        self._added = state["added"]
        self._filled[:] = state["rows"]

    @property
    def _filled(self) -> np.ndarray:
        return self._rows[: self._added]
