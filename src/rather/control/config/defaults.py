"""The defaults that follow from the environment."""

import math
from typing import Any

import numpy as np

from rather.control.config.suitability import MAX_EPISODE_STEPS
from rather.control.envs.environments import Environment
from rather.control.envs.settings import UNLIMITED_STEPS
from rather.control.envs.spaces import Layout
from rather.control.envs.timing import DEFAULT_RATE
from rather.control.learners import LEARNERS
from rather.control.learners.settings import OnPolicySettings
from rather.control.rewards.settings import NetSettings
from rather.feedback.answers import KINDS
from rather.feedback.schedule import ScheduleSettings
from rather.settings import merged

CLIP_SECONDS, LONGEST_CLIP_SECONDS = 1.5, 8
WARM_UP_SECONDS = 800  # of the environment's own time at most, since steps that last long are slow to simulate
COPIES = 16  # for which the learners' horizons are set
LONG_HORIZON = 100  # steps, from which SAC has wider nets and more updates, and looks further ahead
# Of simulated time, within which an action hardly changes what follows. SAC's targets span it, up to so many steps.
MOMENT_SECONDS, MOMENT_STEPS = 0.08, 4
LOOKAHEADS = 64  # within the discount's horizon, since value travels back only one at a time
ON_POLICY = {name: table for name, table in LEARNERS.items() if isinstance(table, OnPolicySettings)}
CURRICULUM = {"early_penalty": 0.05, "late_penalty": 3}
REFINEMENTS = {  # what a published recipe lacks
    "gentlest": 0.1,  # or all first clips are equally violent, and no answer says what effort costs
    **dict.fromkeys(LEARNERS, CURRICULUM),
    "ppo": CURRICULUM | {"learning_rate": 2e-3},
}
FOR_CHOICES = {"persistence": 0.9, "ppo": {"early_entropy": 0.06}}  # or PPO settles on the first habit that pays
FOR_LONG_HORIZONS = {"hidden": [128, 128], "steps_per_update": 8}
# The sparse model is fitted in a moment, until there are many labels, and by then a few more hardly change it.
OFTEN = {"schedule": {"rounds": 45, "many": 350, "first_share": 0.1}}
FOR_SKILLED = {"closeness": 1.0, "assumed_labels": 30}  # where a new reward is all that could keep up the skill
RECENT_STEPS = 3200  # within the reach of queries at the least, however short the clips
RECENT_BYTES = 200 * 2**20  # of frames, within the reach of queries
FOR_IMAGES = {
    "learner": "ppo",
    "schedule": {"rounds": 30},
    "reward": {"members": 3, "hidden": [64], "learning_rate": 5e-4, "weight_decay": 0.1, "batch": 8, "updates": 60}
    | {"epochs": 0.1, "first_epochs": 6, "summed": True, "points": 25, "crop": 1, "action_scale": 1},
    "ppo": {"learning_rate": 5e-4, "epochs": 3},
}
IMAGE_REFINEMENTS = {  # which a published recipe lacks too
    "eyes": {"differences": True},
    "reward_eyes": {"differences": True},
    "reward": {"output_l1": 0.3, "learning_rate": 1e-3},
}


def defaults_for(environment: Environment, given: dict[str, Any], stack: int, imitates: bool) -> dict[str, Any]:
    limit = given.get("max_episode_steps") or min(environment.time_limit or UNLIMITED_STEPS, MAX_EPISODE_STEPS)
    rate = given.get("steps_per_second") or environment.steps_per_second
    clip_steps = given.get("clip_steps") or min(clip_steps_at(rate), limit)
    gamma = given.get("gamma") or float(np.clip(1 - 5 / limit, 0.9, 0.99))
    horizon = round(1 / (1 - gamma))
    simulated = environment.steps_per_second if environment.keeps_time else DEFAULT_RATE  # playback tunes nothing
    lookahead = int(np.clip(horizon / LOOKAHEADS, np.clip(MOMENT_SECONDS * simulated, 1, MOMENT_STEPS), 15))
    derived = {
        "learner": "sac" if environment.spaces.action.bounded_and_continuous else "ppo",
        "gamma": gamma,
        "max_episode_steps": limit,
        "steps_per_second": rate,
        "clip_steps": clip_steps,
        "sac": FOR_LONG_HORIZONS | {"lookahead": lookahead} if horizon >= LONG_HORIZON else {},
    }
    anew = not (given.get("true_reward") or given.get("reward_from") or given.get("env_weight"))
    if anew and (imitates or given.get("closeness")):
        derived |= FOR_SKILLED
    if given.get("preset"):
        derived["schedule"] = {"checks": 0}
    if environment.exclusive or given.get("envs") == 1:
        derived |= _for_one_copy()
    if environment.spaces.observation.images:
        derived = merged(merged(derived, FOR_IMAGES), {} if given.get("preset") else IMAGE_REFINEMENTS)
        return merged(derived, _for_images(environment.spaces.observation, clip_steps, stack))
    derived = merged(
        derived, {"schedule": {"warm_up": min(ScheduleSettings().warm_up, math.ceil(WARM_UP_SECONDS * rate))}}
    )
    derived["reward"] = {"recent_clips": max(160, RECENT_STEPS // clip_steps)}
    if not given.get("preset"):
        explores = not (environment.spaces.action.continuous or imitates or given.get("policy_from"))
        explores = explores and given.get("learner", "ppo") == "ppo"
        derived = merged(merged(derived, REFINEMENTS), FOR_CHOICES if explores else {})
    return derived if needs_nets(given) else merged(derived, for_sparse(given) | OFTEN)


def for_sparse(given: dict[str, Any]) -> dict[str, Any]:
    """Many draws show how comparisons bear on each other. Of many lone clips, the most doubtful is only a freak."""
    compares = any(KINDS[kind].fixed_k != 1 for kind in given.get("answer", ["choice"]))
    reward = {"model": "sparse", "members": 64} | ({"candidates": 150} if compares else {})
    return {"reward": reward, "selector": "information"}


def needs_nets(given: dict[str, Any]) -> bool:
    reward = given.get("reward", {})
    if "model" in reward:
        return bool(reward["model"] == "nets")
    shaped = given.get("preset") or given.get("reward_net") or reward.keys() & NetSettings.model_fields
    return bool(shaped) or not all(KINDS[kind].by_people for kind in given.get("answer", ()))


def clip_steps_at(rate: float) -> int:
    least = int(np.clip(LONGEST_CLIP_SECONDS * rate, 4, 20))
    return int(np.clip(round(CLIP_SECONDS * rate), least, 200))


def _for_one_copy() -> dict[str, Any]:
    """Updates from as many steps as ever. A short rollout of one copy shows only a piece of one episode."""
    return {"envs": 1} | {name: {"horizon": COPIES * settings.horizon} for name, settings in ON_POLICY.items()}


def _for_images(layout: Layout, clip_steps: int, stack: int) -> dict[str, Any]:
    steps = RECENT_BYTES * stack / sum(image.frames * math.prod(image.kept) for image in layout.images)
    # Layers after the CNN are needed only to join images with numbers.
    heads: dict[str, Any] = {} if layout.width else {"hidden": [], "critic_hidden": []}
    return {
        "reward": {"recent_clips": int(np.clip(steps / clip_steps, 1, 1000))},
        "schedule": {"warm_up": int(min(20_000, steps))},
        "reward_eyes": {"before": stack == 1},
        **{name: heads for name, table in ON_POLICY.items() if table.takes_images},
    }
