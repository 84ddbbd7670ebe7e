"""Keeps an agent near the policy that it started from, as the KL penalty does for a language model."""

from collections.abc import Sequence
from copy import deepcopy
from statistics import fmean

import numpy as np
from scipy.special import log_softmax

from rather.control.data.episodes import Episode
from rather.control.data.segments import Segment
from rather.control.envs.masks import ILLEGAL
from rather.control.learners.cloning import LOG_STD
from rather.control.policies.policy import Policy
from rather.control.rewards.base import StepReward
from rather.runs.checkpoints import State

FADED = 0.4  # the share of a run by which one that fades has gone
LEAST_UNIT = 0.02


class Anchor:
    """A step pays for how far its action is from that policy's. It is a reward, so it works with any learner.

    Its unit is how much that policy's own clips differ by the learned reward, which says what there is to gain.
    A few wrong actions can end an episode, so that is paid for too, as far as that policy's own did not end.
    """

    def __init__(self, closeness: float, fades: bool) -> None:
        self._closeness, self._fades, self._share, self._unit = closeness, fades, 1.0, 1.0
        self._policy: Policy | None = None
        self._clips: Sequence[Segment] = ()
        self._usual: float | None = None
        self._fall = 0.0

    def drop_at(self, policy: Policy, episodes: Sequence[Episode], clips: Sequence[Segment], gamma: float) -> None:
        """Given some of its play."""
        self._policy, self._clips = deepcopy(policy), clips
        self._fall = fmean(not each.terminated for each in episodes) / (1 - gamma)

    def advance(self, progress: float) -> None:
        self._share = min(self._share, max(0, 1 - progress / FADED)) if self._fades else 1

    def rescale(self, model: StepReward) -> None:
        if self._clips and self._share and model.informed:
            means = [model.verdict(outputs).mean() for outputs in model.step_outputs(self._clips)]
            self._unit = max(float(np.std(means)), LEAST_UNIT)

    def rewards(self, now: Policy, steps: tuple[np.ndarray, ...], masks: np.ndarray | bool = True) -> np.ndarray:
        """`steps` are observations, actions, next observations and terminations."""
        seen, actions, _, terminated = steps
        strayed = self._unit * self._divergence(now, seen, actions, masks) + self._fall * terminated
        return np.asarray(-self._closeness * self._share * strayed, np.float32)

    def _divergence(self, now: Policy, seen: np.ndarray, actions: np.ndarray, masks: np.ndarray | bool) -> np.ndarray:
        """A sample of the KL divergence. Continuous actions are averaged over, and taken to have a clone's noise."""
        costs = np.zeros(actions.shape[:-1], np.float32)
        if (then := self._policy) is None or not self._share:
            return costs
        layout, outputs = then.spaces.action, then.outputs(seen)[..., : actions.shape[-1]]
        if layout.continuous:
            means = layout.within_bounds(np.tanh(outputs) if then.log_std is None else outputs)
            distances = np.square((actions - means) / np.exp(LOG_STD))[..., layout.continuous].mean(-1) / 2
            # Less what its own noise cost at first, or an ending would be a way out of paying.
            self._usual = float(distances.mean()) if self._usual is None else self._usual
            costs += distances - self._usual
        logits = np.where(masks, [now.outputs(seen), outputs], ILLEGAL) if layout.choices else outputs
        for columns in layout.choices:
            ours, theirs = (log_softmax(logits[..., columns], axis=-1) * actions[..., columns]).sum(-1)
            costs += ours - theirs
        return costs

    def state_dict(self) -> State:
        start: State = {"policy": self._policy and self._policy.state_dict(), "clips": list(map(vars, self._clips))}
        return start | {"usual": self._usual, "share": self._share, "unit": self._unit, "fall": self._fall}

    def load_state_dict(self, state: State) -> None:
        self._policy = state["policy"] and Policy.from_state_dict(state["policy"])
        self._clips = [Segment(**each) for each in state["clips"]]
        self._usual, self._share, self._unit, self._fall = (state[name] for name in ("usual", "share", "unit", "fall"))
