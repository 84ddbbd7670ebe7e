"""How near a learned reward is to the environment's own, or to a judge."""

from collections.abc import Callable
from contextlib import closing
from copy import deepcopy

import numpy as np
import torch

from rather.control.data.buffer import BufferSettings, EpisodeBuffer
from rather.control.data.episodes import Window
from rather.control.data.rollout import Rollout
from rather.control.diagnostics.judging import EpisodeJudge
from rather.control.envs.environments import Environment
from rather.control.envs.vector.local import LocalVectorEnv
from rather.control.learners.base import Rewards
from rather.control.nets.mlp import Mlp
from rather.control.nets.optimiser import Adam
from rather.control.nets.tensors import computing
from rather.control.policies.policy import Policy
from rather.control.rewards.base import StepReward
from rather.normalisation import RunningMeanStd

COPIES, TICKS = 12, 200  # of each policy
PICTURED_COPIES = 3  # where there are images, which are slow to draw
EPIC_ROWS, EPIC_SAMPLES = 256, 64
REGRESSION_UPDATES = 400
CLIPS = 50  # of each policy at least, for a judge
ADDITIVE = 0.99  # the correlation of clips' scores with their steps' totals, above which a step has a score


def diagnose(
    model: StepReward,
    policy: Policy,
    environment: Environment,
    max_steps: int,
    gamma: float,
    judge: EpisodeJudge | None = None,
) -> dict[str, float]:
    """Correlation and EPIC distance, over the play of the policy and of a random one. Empty if either is constant.

    A judge's correlation is over clips. There is no EPIC distance for a judge whose clips are not made up of their
    steps' scores, nor for images, to which no small regression could be fitted.
    """
    rng, blank = np.random.default_rng(0), deepcopy(policy)
    for array in (*blank.layers[-1], *([] if blank.log_std is None else [blank.log_std])):
        array[...] = 0
    count, length = PICTURED_COPIES if model.pictured else COPIES, judge.clip_steps if judge else 1
    count, ticks = (1, count * TICKS) if environment.exclusive else (count, TICKS)
    ticks, collected, windows = max(ticks, 2 * length), [], []
    for each in (policy, blank):
        settings = BufferSettings(environment.name, count, length, count * ticks, keeps_info=bool(judge))
        with closing(LocalVectorEnv(environment, count, max_steps)) as copies:
            steps, true = Rollout(copies, buffer := EpisodeBuffer(environment.spaces, settings), rng).collect(
                each, ticks
            )
        collected.append((steps.observations, steps.actions, steps.next_observations, steps.terminated, true))
        windows += buffer.recent_windows(max(CLIPS, count * ticks // length), rng) if judge else []
    with computing():
        if judge:
            return _against_judge(model, judge, windows, gamma, rng)
        before, actions, after, ends, true = (np.concatenate(np.concatenate(x)) for x in zip(*collected, strict=True))
        found = _correlation(model.rewards(before, actions, after, ends), true)
        return found | _epic(model, (before, actions, after, ends), true, gamma, rng) if found else {}


def _against_judge(
    model: StepReward, judge: EpisodeJudge, windows: list[Window], gamma: float, rng: np.random.Generator
) -> dict[str, float]:
    segments, scores = [window.segment for window in windows], np.array(list(map(judge.clip, windows)))
    found = _correlation(np.array([model.verdict(each).mean() for each in model.step_outputs(segments)]), scores)
    if not found or model.pictured:
        return found
    by_step = [np.array([judge.step(w.episode, w.start + n) for n in range(w.segment.steps)], float) for w in windows]
    fits = (_correlation(np.array(list(map(total, by_step))), scores) for total in (np.sum, np.mean))
    if not any(fit.get("correlation", 0) > ADDITIVE for fit in fits):
        return found
    parts = ((each.observations[:-1], each.actions, each.observations[1:], each.endings) for each in segments)
    steps = tuple(map(np.concatenate, zip(*parts, strict=True)))
    return found | _epic(model, steps, np.concatenate(by_step), gamma, rng)


def _correlation(learned: np.ndarray, true: np.ndarray) -> dict[str, float]:
    varies = learned.std() > 1e-9 and true.std() > 1e-9
    return {"correlation": float(np.corrcoef(learned, true)[0, 1])} if varies else {}


def _epic(
    model: StepReward, steps: tuple[np.ndarray, ...], true: np.ndarray, gamma: float, rng: np.random.Generator
) -> dict[str, float]:
    if model.pictured or true.std() < 1e-9:
        return {}
    before, actions, after, ends = steps
    # An environment cannot say what a step that never happened would earn, so a regression stands in there.
    regression = _regress(np.hstack([before, actions]), true, rng)
    rows, samples = rng.choice(len(true), EPIC_ROWS), rng.choice(len(true), (2, EPIC_SAMPLES))
    shared = before[rows], after[rows], actions[samples[0]], before[samples[1]], gamma
    canonical_true = canonical(lambda s, a, _: regression(np.hstack([s, a])), true[rows], *shared)
    learned = model.rewards(before[rows], actions[rows], after[rows], ends[rows])
    fit = 1 - np.var(regression(np.hstack([before, actions])) - true) / true.var()
    distance = pearson_distance(canonical(model.rewards, learned, *shared), canonical_true)
    return {"EPIC": distance, "regression fit": float(fit)}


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
