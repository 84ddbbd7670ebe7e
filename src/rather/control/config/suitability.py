"""Refuses a new run whose settings and environment would void its result, or not fit in memory."""

import math
from typing import TYPE_CHECKING

from rather.control.envs.environments import Environment
from rather.control.envs.images import ImageCodec
from rather.control.nets.settings import CnnSettings
from rather.errors import RatherError
from rather.feedback.simulated import TEACHERS

if TYPE_CHECKING:
    from rather.control.config.config import Config

MAX_STEPS, MAX_EPISODE_STEPS = 10**10, 10**7
MAX_LEASE_SECONDS, MIN_RATE = 10**7, 0.01
MAX_WEIGHTS = 200_000_000  # in the CNNs of the policy, or of the reward model
MAX_ROLLOUT = 2**30  # numbers and pixels between two updates


def check_suitable(config: "Config", environment: Environment) -> None:
    for check in (_check_learner, _check_reward_model, _check_normalisers, _check_sizes):
        check(config, environment)


def _check_learner(config: "Config", environment: Environment) -> None:
    action = environment.spaces.action
    if config.learner == "sac" and not action.bounded_and_continuous:
        raise RatherError(f"SAC needs bounded continuous actions, which {config.env} lacks. Use --learner ppo.")
    if environment.spaces.observation.images and config.learner not in ("ppo", "a2c"):
        raise RatherError(f"{config.env} gives images, which only ppo and a2c take. Use --learner ppo.")
    continuous = len(action.continuous)
    first_action = () if config.learner == "sac" else getattr(config, config.learner).first_action
    if first_action and continuous not in (0, len(first_action)):
        raise RatherError(f"{config.learner}.first_action needs a number for each continuous action: {continuous}.")


def _check_reward_model(config: "Config", environment: Environment) -> None:
    observation = environment.spaces.observation
    if config.reward.standing and not observation.width:
        raise RatherError(f"reward.standing reads numbers, and {config.env} gives only images. Leave it unset.")
    if config.reward.joint and not (observation.images and config.learns_reward):
        raise RatherError("reward.joint needs images to share eyes on, and a reward to learn. Leave it unset.")
    if config.reward.joint and config.reward_eyes.before:
        raise RatherError(
            "reward.joint sees only the image after a step. Set screen.stack, or reward_eyes.before = false."
        )


def _check_normalisers(config: "Config", environment: Environment) -> None:
    """A normalised reward does no harm where nothing learns from it."""
    reward_teaches = config.true_reward or config.env_weight or (config.learns_reward and config.teacher in TEACHERS)
    for what, wrapper in environment.normalisers.items():
        if what == "observations" or reward_teaches:
            raise RatherError(
                f"{config.env} scales its {what} with {wrapper}, whose running statistics would differ in each copy "
                f"and would not be saved with the policy. Take that wrapper off: Rather normalises {what} itself."
            )


def _check_sizes(config: "Config", environment: Environment) -> None:
    if config.steps_per_second < MIN_RATE:
        raise RatherError(f"No film can play that slowly. Set steps_per_second to {MIN_RATE} or more.")
    limits = {"steps": MAX_STEPS, "max_episode_steps": MAX_EPISODE_STEPS, "lease_seconds": MAX_LEASE_SECONDS}
    for name, limit in limits.items():
        if getattr(config, name) > limit:
            raise RatherError(f"Setting {name!r} cannot be {getattr(config, name):,}. It is {limit:,} at most.")
    layout = environment.spaces.observation
    for name, members in (("eyes", 1), ("reward_eyes", config.reward.members)):
        weights = members * sum(_weights(image, getattr(config, name)) for image in layout.images)
        if weights > MAX_WEIGHTS:
            raise RatherError(
                f"[{name}] would have {weights:,} weights, and the limit is {MAX_WEIGHTS:,}. "
                "Use fewer filters or features, or longer strides."
            )
    horizon = 1 if config.learner == "sac" else getattr(config, config.learner).horizon
    steps = min(config.envs * horizon, config.steps)
    size = steps * (layout.width + sum(math.prod(image.kept) for image in layout.images))
    if size > MAX_ROLLOUT:
        raise RatherError(
            f"A rollout of {steps:,} steps would hold {size:,} values, and the limit is {MAX_ROLLOUT:,}. "
            f"Lower envs or {config.learner}.horizon."
        )


def _weights(image: ImageCodec, eyes: CnnSettings) -> int:
    (*sides, channels), total = image.kept, 0
    inputs = image.frames * channels
    for filters, side, stride in eyes.convolutions:
        side = min(side, *sides)
        total += filters * side * side * inputs
        sides, inputs = [(each - side) // stride + 1 for each in sides], filters
    return total + math.prod(sides) * inputs * eyes.features
