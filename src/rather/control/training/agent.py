"""The loop's learner for control: it plays, pays each step by the reward model, and has an RL algorithm update."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.rollout import Rollout, Transitions
from rather.control.learners.base import Learner
from rather.control.learners.endings import practice
from rather.control.policies.policy import Policy
from rather.control.rewards.base import StepReward
from rather.control.training.anchor import Anchor
from rather.errors import RatherError
from rather.loop.loop import NoLearner
from rather.runs.checkpoints import State

CLOSING = 0.3  # the last share of a stretch of training, over which a learner settles
CATCHING_UP = 6000  # steps


@dataclass(frozen=True)
class RewardMix:
    """What a step is paid from."""

    learned_weight: float
    env_weight: float
    true_reward: bool
    explores: bool  # novelty stands in while every answer is a tie


@dataclass
class Agent:
    """Its policy is left as it is until `held_steps`. `before_replay` is called as a resume begins."""

    learner: Learner
    rollout: Rollout
    model: StepReward
    mix: RewardMix
    start_steps: int  # of this stretch of training
    held_steps: int
    anchor: Anchor
    persistence: float = 0  # of a new agent's noise
    before_replay: Callable[[], None] = lambda: None
    has_skill: bool = False  # it has learned from a reward, here or before
    _answered: bool = False

    def __post_init__(self) -> None:
        self.policy = self.learner.policy  # the one object that is saved, filmed and handed to callbacks

    @property
    def steps(self) -> int:
        return self.rollout.buffer.steps

    @property
    def needs_reward(self) -> bool:
        return self.has_skill and not (self.mix.true_reward or self.mix.env_weight)

    def adopt(self, policy: Policy) -> None:
        self.learner.adopt(policy)
        self._follow_policy()
        self.has_skill = True

    def play(self, ticks: int, gentlest: float = 1, remaining: float = 1) -> None:
        persistence = self.persistence * (1 - practice(self.steps, remaining))
        steps, rewards = self.rollout.collect(self.policy, ticks, gentlest, persistence)
        self.learner.observe(steps, self.rewards_of(steps, rewards if self.mix.true_reward else None))
        self._follow_policy()

    def rewards_of(self, steps: Transitions, true: np.ndarray | None = None) -> np.ndarray:
        rows = steps.observations, steps.actions, steps.next_observations, steps.terminated
        earned = self._learned(*rows) if true is None else true
        return np.asarray(earned + self.anchor.rewards(self.policy, rows, steps.masks))

    def revert(self, policy: Policy) -> None:
        """Goes back to an earlier policy, which is left as it is until the critics have caught up."""
        with suppress(RatherError):  # a user's learner that cannot adopt goes on from its own weights
            self.learner.adopt(policy)
        self._follow_policy()
        self.policy.load_state_dict(policy.state_dict())
        self.held_steps = self.steps + CATCHING_UP

    def improve(self, end: int) -> None:
        left = end - self.steps
        self.anchor.advance(self.steps / end)
        remaining = min(1, left / (CLOSING * (end - self.start_steps)))
        self.play(min(self.learner.horizon, math.ceil(left / len(self.rollout.buffer.playing))), remaining=remaining)
        self.learner.update(self.mix.learned_weight * self.model.ending, remaining, self.steps < self.held_steps)
        self._follow_policy()

    def relabel(self) -> None:
        self._answered, self.has_skill = True, self.has_skill or self.model.informed
        self.anchor.rescale(self.model)
        self.learner.relabel(lambda *rows: self._learned(*rows) + self.anchor.rewards(self.policy, rows))

    def state_dict(self) -> State:
        flags = {"has_skill": self.has_skill, "answered": self._answered, "held_steps": self.held_steps}
        parts = {"policy": self.policy.state_dict(), "learner": self.learner.state_dict()}
        return flags | parts | {"anchor": self.anchor.state_dict(), "rollout": self.rollout.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.has_skill, self._answered = self.has_skill or state["has_skill"], state["answered"]
        self.held_steps = max(self.held_steps, state["held_steps"])
        if state["policy"] is not None:
            self.policy.load_state_dict(state["policy"])
        self.learner.load_state_dict(state["learner"])
        self._follow_policy()
        self.anchor.load_state_dict(state["anchor"])
        self.before_replay()
        self.rollout.load_state_dict(state["rollout"])

    def _follow_policy(self) -> None:
        """A user's learner may have put a new policy in place of its first."""
        if self.learner.policy is not self.policy:
            self.policy.load_state_dict(self.learner.policy.state_dict())
            self.learner.policy = self.policy

    def _learned(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: np.ndarray) -> np.ndarray:
        if self.mix.learned_weight and self.model.informed:
            return np.asarray(self.mix.learned_weight * self.model.rewards(before, actions, after, ends))
        if self.mix.explores and self._answered:  # look for something to prefer
            return self.policy.inputs.novelty(self.model.spaces.observation.numbers(after))
        return np.zeros(ends.shape, np.float32)


class OutsideAgent(NoLearner):
    """Another library's learner, behind a wrapper. It takes its steps between the turns of the loop."""

    def __init__(self, buffer: EpisodeBuffer) -> None:
        super().__init__()
        self._buffer = buffer

    @property
    def steps(self) -> int:
        return self._buffer.steps
