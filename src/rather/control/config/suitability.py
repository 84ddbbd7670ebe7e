"""Refuses a new run whose settings and environment would void its result, or not fit in memory."""

import math

from rather.control.envs.environments import Environment
from rather.control.envs.images import ImageCodec
from rather.control.envs.spaces import Layout
from rather.control.nets.settings import CnnSettings, RewardCnnSettings
from rather.control.rewards.settings import RewardSettings
from rather.errors import RatherError

MAX_STEPS, MAX_EPISODE_STEPS = 10**10, 10**7
MAX_LEASE_SECONDS, MIN_RATE = 10**7, 0.01
MAX_WEIGHTS = 200_000_000  # in the CNNs of the policy, or of the reward model
MAX_ROLLOUT = 2**30  # numbers and pixels between two updates


def check_reward_model(environment: Environment, reward: RewardSettings, cnn: RewardCnnSettings, learned: bool) -> None:
    observation = environment.spaces.observation
    if reward.model == "sparse" and observation.images:
        raise RatherError(f"A sparse reward reads numbers, and {environment.name} gives images. Unset reward.model.")
    if reward.joint and not (observation.images and learned):
        raise RatherError("reward.joint needs images to share a CNN on, and a reward to learn. Leave it unset.")
    if reward.joint and cnn.before:
        raise RatherError(
            "reward.joint sees only the image after a step. Set screen.stack, or reward_eyes.before = false."
        )
    check_cnn(observation, "reward_eyes", cnn, reward.members)


def check_normalisers(environment: Environment, reward_is_used: bool) -> None:
    """A normalised reward does no harm where nothing learns from it."""
    for what, wrapper in environment.normalisers.items():
        if what == "observations" or reward_is_used:
            raise RatherError(
                f"{environment.name} scales its {what} with {wrapper}, whose running statistics would differ in each "
                f"copy and would not be saved with the policy. Take that wrapper off: Rather normalises {what} itself."
            )


def check_durations(steps_per_second: float, **durations: float) -> None:
    if steps_per_second < MIN_RATE:
        raise RatherError(f"No film can play that slowly. Set steps_per_second to {MIN_RATE} or more.")
    limits = {"steps": MAX_STEPS, "max_episode_steps": MAX_EPISODE_STEPS, "lease_seconds": MAX_LEASE_SECONDS}
    for name, value in durations.items():
        if value > limits[name]:
            raise RatherError(f"Setting {name!r} cannot be {value:,}. It is {limits[name]:,} at most.")


def check_cnn(layout: Layout, table: str, cnn: CnnSettings, members: int = 1) -> None:
    weights = members * sum(_weights(image, cnn) for image in layout.images)
    if weights > MAX_WEIGHTS:
        raise RatherError(
            f"[{table}] would have {weights:,} weights, and the limit is {MAX_WEIGHTS:,}. "
            "Use fewer filters or features, or longer strides."
        )


def check_rollout(layout: Layout, learner: str, steps: int) -> None:
    size = steps * (layout.width + sum(math.prod(image.kept) for image in layout.images))
    if size > MAX_ROLLOUT:
        raise RatherError(
            f"A rollout of {steps:,} steps would hold {size:,} values, and the limit is {MAX_ROLLOUT:,}. "
            f"Lower envs or {learner}.horizon."
        )


def _weights(image: ImageCodec, cnn: CnnSettings) -> int:
    (*sides, channels), total = image.kept, 0
    inputs = image.frames * channels
    for filters, side, stride in cnn.convolutions:
        side = min(side, *sides)
        total += filters * side * side * inputs
        sides, inputs = [(each - side) // stride + 1 for each in sides], filters
    return total + math.prod(sides) * inputs * cnn.features
