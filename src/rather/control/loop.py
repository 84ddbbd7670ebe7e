"""The method: ask about recent clips, fit the reward model to the answers, and practise on it."""

import math
import time
from collections.abc import Iterator

import numpy as np

from rather.control.config.plan import Plan
from rather.control.data.rollout import Rollout
from rather.control.envs.spaces import Spaces
from rather.control.envs.vector.base import VectorEnv
from rather.control.learners import Task
from rather.control.learners.on_policy import OnPolicy
from rather.control.policies.policy import Policy
from rather.control.rewards.ensemble import RewardEnsemble
from rather.control.rewards.trainer import Fit
from rather.control.teachers.base import Teacher
from rather.control.tutor import IDLE_SECONDS, Tutor
from rather.runs.checkpoints import State, Stateful


class Loop:
    def __init__(self, plan: Plan, copies: VectorEnv, teacher: Teacher, fixed: RewardEnsemble | None = None) -> None:
        self._plan, self._rng = plan, np.random.default_rng(plan.config.seed)
        config = plan.config
        task = Task(
            Spaces.from_description(plan.spaces),
            config.gamma,
            config.envs,
            self._rng,
            config.device,
            config.eyes,
            config.true_reward,
        )
        self.learner = config.make_learner(task)
        self.tutor = Tutor(plan, teacher, self._rng, fixed, self.learner.policy.encoder)
        if plan.config.reward.joint and isinstance(self.learner, OnPolicy):
            self.learner.joint_gradients = self.tutor.fitter.joint_gradients
        self._rollout = Rollout(copies, self.tutor.buffer, self._rng, plan.config.env_weight)

    def adopt(self, policy: Policy) -> None:
        """Starts from a policy that has been trained."""
        self.learner.adopt(policy)
        self.tutor.has_skill = True

    def turns(self) -> Iterator[Fit | None]:
        """Runs to the end, and yields wherever the state can be saved."""
        tutor, learner = self.tutor, self.learner
        if not tutor.buffer.steps:
            tutor.buffer.steps = self._plan.start.steps
            self._play(self._plan.warm_up_ticks, 1 if tutor.has_skill else self._plan.config.gentlest)
        while not tutor.finished:
            tutor.ask(learner.policy)
            fit = None
            if tutor.has_news():
                fit = tutor.fit()
                learner.relabel(self._rewards)
            elif tutor.out_of_steps:
                time.sleep(IDLE_SECONDS)
            else:
                self._practise()
                tutor.survey()
            tutor.teacher.show(learner.policy, tutor.buffer.steps)
            yield fit

    def _practise(self) -> None:
        schedule = self.tutor.schedule
        left = schedule.steps - self.tutor.buffer.steps
        self._play(min(self.learner.horizon, math.ceil(left / self._plan.config.envs)))
        remaining = left / (schedule.steps - schedule.start_steps)
        ending = self._plan.config.learned_weight * self.tutor.model.ending
        self.learner.update(ending, remaining, self.tutor.buffer.steps < self._plan.held_steps)

    def _play(self, ticks: int, gentlest: float = 1) -> None:
        steps, rewards = self._rollout.collect(self.learner.policy, ticks, gentlest)
        if not self._plan.config.true_reward:
            rewards = self._rewards(steps.observations, steps.actions, steps.next_observations, steps.terminated)
        self.learner.observe(steps, rewards)

    def _rewards(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: np.ndarray) -> np.ndarray:
        config, model = self._plan.config, self.tutor.model
        if config.learned_weight and model.informed:
            return np.asarray(config.learned_weight * model.rewards(before, actions, after, ends))
        if config.explores and self.tutor.labels:  # every answer is a tie, so look for something to prefer
            return self.learner.policy.inputs.novelty(model.spaces.observation.numbers(after))
        return np.zeros(ends.shape, np.float32)

    def state_dict(self) -> State:
        return {"rng": self._rng.bit_generator.state} | {
            name: part.state_dict() for name, part in self._parts().items()
        }

    def load_state_dict(self, state: State) -> None:
        self._rng.bit_generator.state = state["rng"]
        self.learner.load_state_dict(state["learner"])
        self.tutor.load_state_dict(state["tutor"])
        self.tutor.teacher.rehearse(self.learner.policy)
        self._rollout.load_state_dict(state["rollout"])

    def _parts(self) -> dict[str, Stateful]:
        return {"learner": self.learner, "tutor": self.tutor, "rollout": self._rollout}
