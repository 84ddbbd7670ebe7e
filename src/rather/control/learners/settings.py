"""Each learner's table: its settings, what it can act in, and what `rather tune` searches. None needs PyTorch."""

from typing import Any, ClassVar, TypeAlias

from pydantic import Field

from rather.control.envs.spaces import Spaces
from rather.control.nets.settings import MANY, Hidden
from rather.errors import RatherError
from rather.settings import Settings

SearchSpace: TypeAlias = dict[str, dict[str, Any]]


def log_range(low: float, high: float) -> dict[str, Any]:
    return {"low": low, "high": high, "log": True}


STEP_SIZES: SearchSpace = {"learning_rate": log_range(1e-4, 1e-2)}
LAMBDAS: SearchSpace = {"gae_lambda": {"low": 0.8, "high": 1.0}}


class LearnerSettings(Settings):
    """What any learner's table says about it."""

    takes_images: ClassVar[bool] = True
    search_space: ClassVar[SearchSpace] = {}

    def check(self, name: str, env: str, spaces: Spaces) -> None:
        """Refuses spaces that the learner cannot act in."""
        if spaces.observation.images and not self.takes_images:
            raise RatherError(f"{name} takes no images, which {env} gives. Use --learner ppo.")


class EndingSettings(LearnerSettings):
    """Of a learner that follows the curriculum in endings.py. At 1 there is none."""

    early_penalty: float = Field(1, ge=0, description="the weight of an outsized penalty for ending, for a new agent")
    late_penalty: float = Field(
        1, ge=0, description="the weight of the reward that a fall forgoes, for a practised one"
    )


class FastPathSettings(LearnerSettings):
    """Of a learner that has a fast path in fast_gradients.py."""

    fast_gradients: bool = Field(True, description="use hand-written gradients in place of autograd")


class SacSettings(FastPathSettings, EndingSettings):
    """`[sac]`"""

    takes_images = False
    search_space = STEP_SIZES | {"tau": log_range(0.005, 0.1), "batch": {"choices": [128, 256, 512]}}

    hidden: Hidden = Field((64, 64), description="layer widths")
    learning_rate: float = Field(3e-3, gt=0, description="Adam's step size")
    batch: int = Field(256, ge=1, le=65_536, description="transitions in an update")
    steps_per_update: int = Field(16, ge=1, le=MANY, description="environment steps for each update")
    lookahead: int = Field(1, ge=1, le=100, description="the n of n-step returns: steps of reward in a critic's target")
    tau: float = Field(0.03, gt=0, le=1, description="how fast the target critics follow")
    buffer_megabytes: int = Field(256, ge=1, le=1_048_576, description="the replay buffer's limit")

    def check(self, name: str, env: str, spaces: Spaces) -> None:
        if not spaces.action.bounded_and_continuous:
            raise RatherError(f"SAC needs bounded continuous actions, which {env} lacks. Use --learner ppo.")
        super().check(name, env, spaces)


class OnPolicySettings(EndingSettings):
    """What the tables of the policy-gradient learners share."""

    hidden: Hidden = Field((64, 64), description="the policy's layer widths; [] makes it linear")
    critic_hidden: Hidden = Field((64, 64), description="the critic's layer widths")
    first_action: tuple[float, ...] = Field((), description="a new policy's continuous actions, with bounds of ±1")
    learning_rate: float = Field(1e-3, gt=0, description="Adam's first step size")
    horizon: int = Field(128, ge=1, le=MANY, description="steps of each environment between updates")
    gae_lambda: float = Field(0.95, ge=0, le=1, description="lambda in the advantage estimate")
    entropy: float = Field(0.0, ge=0, description="the weight of the entropy bonus")
    early_entropy: float = Field(0.0, ge=0, description="is added to it for a new agent, and fades with practice")
    gradient_norm: float = Field(0.5, ge=0, description="gradients are clipped to it, unless it is 0")

    def check(self, name: str, env: str, spaces: Spaces) -> None:
        super().check(name, env, spaces)
        if self.first_action and (continuous := len(spaces.action.continuous)) not in (0, len(self.first_action)):
            raise RatherError(f"{name}.first_action needs a number for each continuous action: {continuous}.")


class PpoSettings(FastPathSettings, OnPolicySettings):
    """`[ppo]`"""

    search_space = STEP_SIZES | LAMBDAS | {"epochs": log_range(2, 20), "clip": log_range(0.1, 0.4)}

    batch: int = Field(256, ge=2, le=MANY, description="transitions in a gradient step")
    epochs: int = Field(8, ge=1, le=10_000, description="passes over each rollout")
    clip: float = Field(0.2, gt=0, description="the limit on the probability ratio")


class A2cSettings(FastPathSettings, OnPolicySettings):
    """`[a2c]`"""

    search_space = STEP_SIZES | LAMBDAS | {"horizon": log_range(4, 64)}

    horizon: int = Field(5, ge=1, le=MANY, description="steps of each environment between updates")


class TrpoSettings(FastPathSettings, OnPolicySettings):
    """`[trpo]`"""

    takes_images = False
    search_space = STEP_SIZES | LAMBDAS | {"max_kl": log_range(0.002, 0.1)}

    gradient_norm: float = Field(0, ge=0, description="the critic's gradients are clipped to it, unless it is 0")
    batch: int = Field(256, ge=2, le=MANY, description="transitions in a gradient step of the critic")
    epochs: int = Field(8, ge=1, le=10_000, description="the critic's passes over each rollout")
    max_kl: float = Field(0.01, gt=0, description="the trust region")


class ReinforceSettings(OnPolicySettings):
    """`[reinforce]`"""

    takes_images = False
    search_space: ClassVar[SearchSpace] = {"learning_rate": log_range(1e-4, 0.1)}

    horizon: int = Field(32, ge=1, le=MANY, description="steps of each environment between updates")
    gae_lambda: float = Field(1.0, ge=0, le=1, description="at 1, returns are Monte Carlo")
    gradient_norm: float = Field(0, ge=0, description="gradients are clipped to it, unless it is 0")
    baseline: bool = Field(True, description="subtract a learned value from each return")
