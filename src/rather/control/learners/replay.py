"""A replay buffer whose rewards can be replaced."""

from typing import NamedTuple

import numpy as np

from rather.control.data.rollout import Transitions
from rather.control.envs.spaces import Spaces
from rather.control.learners.base import Rewards
from rather.errors import RatherError
from rather.runs.checkpoints import State

CHUNK = 16_384


class NStepTransitions(NamedTuple):
    """Runs of consecutive steps, each summed up as one transition."""

    before: np.ndarray
    actions: np.ndarray  # the first
    after: np.ndarray  # the last
    rewards: np.ndarray  # discounted
    discounts: np.ndarray  # of what follows
    terminated: np.ndarray


class ReplayBuffer:
    """One row a transition: observation, action, next observation, reward, mixed in, terminated, truncated."""

    def __init__(self, spaces: Spaces, megabytes: int, copies: int) -> None:
        widths = [spaces.observation.width, spaces.action.width, spaces.observation.width, 4]
        self._edges, self._copies = np.cumsum(widths)[:-1], copies
        try:  # the system gives it memory only as rows are written
            self._rows = np.empty((megabytes * 2**20 // (4 * sum(widths)), sum(widths)), np.float32)
        except MemoryError as error:
            raise RatherError(f"This machine cannot hold sac.buffer_megabytes = {megabytes}. Lower it.") from error
        self.added = 0

    def add(self, steps: Transitions, rewards: np.ndarray) -> None:
        outcomes = np.stack([rewards, steps.mixed_in, steps.terminated, steps.truncated], axis=-1)
        rows = np.concatenate([steps.observations, steps.actions, steps.next_observations, outcomes], axis=-1)
        self._rows[(self.added + np.arange(rewards.size)) % len(self._rows)] = rows.reshape(rewards.size, -1)
        self.added += rewards.size

    def sample(self, shape: tuple[int, ...], length: int, gamma: float, rng: np.random.Generator) -> NStepTransitions:
        """Runs of `length` steps, or fewer where an episode ends or has got no further."""
        before, actions, after, outcomes = np.split(self._rows, self._edges, axis=-1)
        first = last = rng.integers(len(self._filled), size=shape)
        rewards, discounts, going = np.zeros(shape, np.float32), np.ones(shape, np.float32), np.ones(shape, bool)
        for step in range(length):
            if step:
                last = (last + going * self._copies) % len(self._rows)
            learned, mixed_in, terminated, truncated = np.moveaxis(outcomes[last], -1, 0)
            rewards += going * discounts * (learned + mixed_in)
            discounts[going] *= gamma
            going &= (terminated + truncated == 0) & ((self.added - 1 - last) % len(self._rows) >= self._copies)
        columns = (column[..., None] for column in (rewards, discounts, terminated))
        return NStepTransitions(before[first], actions[first], after[last], *columns)

    def relabel(self, rewards: Rewards) -> None:
        for start in range(0, len(self._filled), CHUNK):
            before, actions, after, outcomes = np.split(self._filled[start : start + CHUNK], self._edges, axis=-1)
            outcomes[:, 0] = rewards(before, actions, after, outcomes[:, 2])

    def state_dict(self) -> State:
        return {"rows": self._filled, "added": self.added}

    def load_state_dict(self, state: State) -> None:
        self.added = state["added"]
        self._filled[:] = state["rows"]

    @property
    def _filled(self) -> np.ndarray:
        return self._rows[: self.added]
