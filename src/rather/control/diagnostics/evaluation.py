"""Scores a policy on the environment's own reward, and by a judge function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rather.control.data.recording import RecordEpisode
from rather.control.diagnostics.judging import EpisodeJudge
from rather.control.envs.environments import Env
from rather.control.envs.masks import MaskReader, encode_mask, open_mask
from rather.control.envs.spaces import Spaces
from rather.control.policies.policy import Policy


@dataclass(frozen=True)
class Evaluation:
    """What each episode came to.

    `successes` is None unless the environment reports them, and `judge_scores` unless there was a judge.
    """

    returns: list[float]
    lengths: list[int]
    successes: list[bool] | None = None
    judge_scores: list[float] | None = None

    @property
    def mean_return(self) -> float:
        return float(np.mean(self.returns))

    @property
    def std_return(self) -> float:
        return float(np.std(self.returns))

    @property
    def mean_length(self) -> float:
        return float(np.mean(self.lengths))

    @property
    def success_rate(self) -> float | None:
        return None if self.successes is None else float(np.mean(self.successes))

    @property
    def mean_judge_score(self) -> float | None:
        return None if self.judge_scores is None else float(np.mean(self.judge_scores))

    @property
    def std_judge_score(self) -> float | None:
        return None if self.judge_scores is None else float(np.std(self.judge_scores))

    @property
    def score(self) -> float:
        """The judge's mean if there was one, and otherwise the mean return."""
        return float(np.mean(self.judge_scores or self.returns))


def random_policy(env: Env) -> Callable[..., Any]:
    """Uniform over the legal actions."""
    space, layout = env.action_space, Spaces.of(env.observation_space, env.action_space).action
    space.seed(0)

    def act(_: Any, action_mask: Any = None) -> Any:
        action, legal = space.sample(), encode_mask(layout, action_mask)
        if legal is None:
            return action
        vector = layout.encode(action)
        for columns in layout.choices:
            vector[columns] = legal[columns] * space.np_random.uniform(1, 2, legal[columns].shape)
        return layout.decode(vector)

    return act


def evaluate(
    policy: Callable[..., Any], env: Env, episodes: int, seed: int, judge: EpisodeJudge | None = None
) -> Evaluation:
    """Episode n is reset with `seed + n`, and so is a stochastic policy."""
    returns, lengths, read_mask = [0.0] * episodes, [0] * episodes, MaskReader(env)
    successes: list[bool | None] = [None] * episodes
    scores = []
    if judge:
        env = recorder = RecordEpisode(env, judge.spaces)
    for episode in range(episodes):
        if isinstance(policy, Policy):
            policy.reset(seed + episode)
        observation, info = env.reset(seed=seed + episode)
        terminated = truncated = False
        while not (terminated or truncated):
            mask = read_mask(observation, info)
            if mask is None and isinstance(policy, Policy) and policy.masked:  # as in training, where `reset` gave none
                mask = open_mask(policy.spaces.action)
            action = policy(observation) if mask is None else policy(observation, action_mask=mask)
            observation, reward, terminated, truncated, info = env.step(action)
            returns[episode] += float(reward)
            lengths[episode] += 1
            successes[episode] = _succeeded(info or {}, successes[episode])
        if judge:
            scores.append(judge(recorder.episode))
    reported = None if set(successes) == {None} else list(map(bool, successes))
    return Evaluation(returns, lengths, reported, scores or None)


def _succeeded(info: dict[str, Any], so_far: bool | None) -> bool | None:
    """Each key by its own custom: `is_success` counts at the end, and `success` at any step."""
    if "is_success" in info:
        return bool(np.all(info["is_success"]))
    return so_far or bool(np.all(info["success"])) if "success" in info else so_far
