"""How near a learned reward is to the environment's own."""

from collections.abc import Callable
from contextlib import closing
from copy import deepcopy

import numpy as np
import torch

from rather.control.data.buffer import BufferSettings, EpisodeBuffer
from rather.control.data.rollout import Rollout
from rather.control.envs.environments import Environment
from rather.control.envs.vector.local import LocalVectorEnv
from rather.control.learners.base import Rewards
from rather.control.nets.mlp import Mlp
from rather.control.nets.optimiser import Adam
from rather.control.nets.tensors import computing
from rather.control.policies.policy import Policy
from rather.control.rewards.ensemble import RewardEnsemble
from rather.normalisation import RunningMeanStd

COPIES, TICKS = 12, 200  # of each policy
PICTURED_COPIES = 3  # where there are images, which are slow to draw
EPIC_ROWS, EPIC_SAMPLES = 256, 64
REGRESSION_UPDATES = 400


def diagnose(
    model: RewardEnsemble, policy: Policy, environment: Environment, max_steps: int, gamma: float
) -> dict[str, float]:
    """Correlation and EPIC distance, over steps of the policy and of a random one. Empty if either is constant.

    There is no EPIC distance for images, to which no small regression could be fitted.
    """
    rng, blank = np.random.default_rng(0), deepcopy(policy)
    for array in (*blank.layers[-1], *([] if blank.log_std is None else [blank.log_std])):
        array[...] = 0
    collected, count = [], PICTURED_COPIES if model.encoder else COPIES
    count, ticks = (1, count * TICKS) if environment.exclusive else (count, TICKS)
    for each in (policy, blank):
        with closing(LocalVectorEnv(environment, count, max_steps)) as copies:
            steps, true = Rollout(
                copies,
                EpisodeBuffer(environment.spaces, BufferSettings(environment.name, count, 1, 1, False)),
                rng,
            ).collect(each, ticks)
        collected.append((steps.observations, steps.actions, steps.next_observations, steps.terminated, true))
    before, actions, after, ends, true = (np.concatenate(np.concatenate(each)) for each in zip(*collected, strict=True))
    with computing():
        learned = model.rewards(before, actions, after, ends)
        if true.std() < 1e-9 or learned.std() < 1e-9:
            return {}
        correlation = {"correlation": float(np.corrcoef(learned, true)[0, 1])}
        if model.encoder:
            return correlation
        # An environment cannot say what a step that never happened would earn, so a regression stands in there.
        regression = _regress(np.hstack([before, actions]), true, rng)
        rows, samples = rng.choice(len(true), EPIC_ROWS), rng.choice(len(true), (2, EPIC_SAMPLES))
        shared = before[rows], after[rows], actions[samples[0]], before[samples[1]], gamma
        canonical_true = canonical(lambda s, a, _: regression(np.hstack([s, a])), true[rows], *shared)
        distance = pearson_distance(canonical(model.rewards, learned[rows], *shared), canonical_true)
        fit = 1 - np.var(regression(np.hstack([before, actions])) - true) / true.var()
    return correlation | {"EPIC": distance, "regression fit": float(fit)}


def canonical(
    reward: Rewards,
    earned: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    any_actions: np.ndarray,
    any_states: np.ndarray,
    gamma: float,
) -> np.ndarray:
    """R(s, a, s') + γ E R(s', A, S') − E R(s, A, S'), up to a constant: the same under any shaping.

    Gleave et al. (2021), definition 4.1. `earned` is the first term, and A and S' are drawn independently.
    """

    def expected(states: np.ndarray) -> np.ndarray:
        others = (np.tile(each, (len(states), 1)) for each in (any_actions, any_states))
        return np.asarray(reward(states.repeat(len(any_states), 0), *others).reshape(len(states), -1).mean(axis=1))

    return np.asarray(earned + gamma * expected(after) - expected(before))


def pearson_distance(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sqrt(max(0, 1 - np.corrcoef(first, second)[0, 1]) / 2))


def _regress(inputs: np.ndarray, outputs: np.ndarray, rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    x_scale, y_scale = RunningMeanStd(inputs.shape[1:]), RunningMeanStd()
    x_scale.update(inputs)
    y_scale.update(outputs)
    x, y = torch.from_numpy(x_scale.standardise(inputs)), torch.from_numpy(y_scale.standardise(outputs))
    net = Mlp(1, [inputs.shape[1], 64, 64, 1], "relu", rng)
    optimiser = Adam(net.parameters, 5e-3)
    for batch in rng.integers(len(y), size=(REGRESSION_UPDATES, 256)):
        optimiser.descend((net(x[batch]).ravel() - y[batch]).square().mean())

    @torch.no_grad()
    def predict(rows: np.ndarray) -> np.ndarray:
        standard = net(torch.from_numpy(x_scale.standardise(rows))).numpy().ravel()
        return np.asarray(standard * y_scale.spread + y_scale.mean)

    return predict
