"""The settings of each learner."""

from pydantic import Field

from rather.control.nets.settings import MANY, Hidden
from rather.settings import Settings


class SacSettings(Settings):
    hidden: Hidden = Field((64, 64), description="layer widths")
    learning_rate: float = Field(3e-3, gt=0, description="Adam's step size")
    batch: int = Field(256, ge=1, le=65_536, description="transitions in an update")
    steps_per_update: int = Field(16, ge=1, le=MANY, description="environment steps for each update")
    lookahead: int = Field(1, ge=1, le=100, description="steps of reward in a critic's target")
    tau: float = Field(0.03, gt=0, le=1, description="how fast the target critics follow")
    early_penalty: float = Field(0.05, ge=0, description="the weight of an outsized penalty for ending, early in a run")
    late_penalty: float = Field(3, ge=0, description="its weight late in a run, if the reward is learned")
    buffer_megabytes: int = Field(256, ge=1, le=1_048_576, description="the replay buffer's limit")


class OnPolicySettings(Settings):
    hidden: Hidden = Field((64, 64), description="the policy's layer widths; [] makes it linear")
    critic_hidden: Hidden = Field((64, 64), description="the critic's layer widths")
    first_action: tuple[float, ...] = Field((), description="a new policy's continuous actions, with bounds of ±1")
    learning_rate: float = Field(1e-3, gt=0, description="Adam's first step size, which falls to a tenth")
    horizon: int = Field(128, ge=1, le=MANY, description="steps of each environment between updates")
    gae_lambda: float = Field(0.95, ge=0, le=1, description="lambda in the advantage estimate")
    entropy: float = Field(0.0, ge=0, description="the weight of the entropy bonus")
    gradient_norm: float = Field(0.5, gt=0, description="the limit on it, for PPO and A2C")


class PpoSettings(OnPolicySettings):
    batch: int = Field(256, ge=2, le=MANY, description="transitions in a gradient step")
    epochs: int = Field(8, ge=1, le=10_000, description="passes over each rollout")
    clip: float = Field(0.2, gt=0, description="the limit on the probability ratio")


class A2cSettings(OnPolicySettings):
    horizon: int = Field(5, ge=1, le=MANY, description="steps of each environment between updates")


class TrpoSettings(OnPolicySettings):
    batch: int = Field(256, ge=2, le=MANY, description="transitions in a gradient step of the critic")
    epochs: int = Field(8, ge=1, le=10_000, description="the critic's passes over each rollout")
    max_kl: float = Field(0.01, gt=0, description="the trust region")


class ReinforceSettings(OnPolicySettings):
    horizon: int = Field(32, ge=1, le=MANY, description="steps of each environment between updates")
    gae_lambda: float = Field(1.0, ge=0, le=1, description="at 1, returns are Monte Carlo")
    baseline: bool = Field(True, description="subtract a learned value from each return")
