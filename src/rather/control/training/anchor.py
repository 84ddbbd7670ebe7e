"""Keeps an agent near the policy that it started from, as the KL penalty does for a language model."""

from copy import deepcopy

import numpy as np

from rather.control.policies.policy import Policy
from rather.runs.checkpoints import State

FADED = 0.5  # the share of a run by which one that fades has gone


class Anchor:
    """A step pays for how far its action is from that policy's. It is a reward, so it works with any learner."""

    def __init__(self, closeness: float, fades: bool) -> None:
        self._closeness, self._fades, self._share = closeness, fades, 1.0
        self._policy: Policy | None = None
        self._usual: float | None = None

    def drop_at(self, policy: Policy) -> None:
        self._policy = deepcopy(policy) if self._closeness else None

    def advance(self, progress: float) -> None:
        self._share = min(self._share, max(0, 1 - progress / FADED)) if self._fades else 1

    def penalty(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Less what that policy's own noise cost in the first rollout, or an ending would be a way out of paying."""
        if self._policy is None or not self._share:
            return np.zeros(actions.shape[:-1], np.float32)
        policy, layout = self._policy, self._policy.spaces.action
        policy.stochastic = False
        gaps = np.abs(actions - layout.within_bounds(policy.act(observations)))
        distances = gaps.sum(-1) / (len(layout.continuous) + 2 * len(layout.choices))
        self._usual = float(distances.mean()) if self._usual is None else self._usual
        return np.asarray(self._closeness * self._share * (distances - self._usual), np.float32)

    def state_dict(self) -> State:
        return {"policy": self._policy and self._policy.state_dict(), "usual": self._usual, "share": self._share}

    def load_state_dict(self, state: State) -> None:
        self._policy = state["policy"] and Policy.from_state_dict(state["policy"])
        self._usual, self._share = state["usual"], state["share"]
