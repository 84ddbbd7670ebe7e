"""The settings of the reward model."""

from typing import Literal

from pydantic import Field

from rather.control.nets.settings import MANY, Hidden
from rather.settings import Settings


class NetSettings(Settings):
    """Those that only an ensemble of nets has."""

    hidden: Hidden = Field((64, 64), description="layer widths")
    learning_rate: float = Field(2e-3, gt=0, description="Adam's step size")
    weight_decay: float = Field(1.0, ge=0, description="decoupled, as in AdamW")
    l2: float = Field(0, ge=0, description="the first weight of an L2 penalty that adapts to the validation loss")
    output_l1: float = Field(0, ge=0, description="the weight of a penalty on steps that stand out from the median")
    bootstrap: bool = Field(False, description="each member trains on a sample drawn with replacement")
    summed: bool = Field(False, description="a clip's score is the sum of its rewards, not 10 times their mean")
    epochs: float = Field(
        4, ge=0, le=10_000, description="passes over the answers in a fit; below 1, it takes only some"
    )
    first_epochs: float = Field(0, ge=0, le=10_000, description="passes in the first fit, if more")
    updates: int = Field(80, ge=1, le=MANY, description="gradient steps in a fit, at the least")
    batch: int = Field(32, ge=1, le=MANY, description="answers in a gradient step")
    points: int = Field(12, ge=1, le=MANY, description="steps sampled from a clip in a gradient step")
    crop: float = Field(0.7, gt=0, le=1, description="the least share of a clip that a random crop keeps")
    action_scale: float = Field(0.3, ge=0, description="the size of the actions among the net's inputs")
    joint: float = Field(0, ge=0, description="if set, it uses the policy's CNN, and trains it with this weight")


class RewardSettings(NetSettings):
    """The reward model, how it is fitted, and where queries are drawn from."""

    model: Literal["sparse", "nets"] = Field("nets", description="sparse, unless the run needs or shapes nets")
    members: int = Field(5, ge=1, le=64, description="nets, or draws from the posterior; one alone asks at random")
    candidates: int = Field(20, ge=1, le=1000, description="groups of clips drawn for each query; 1 asks at random")
    recent_clips: int = Field(
        160, ge=1, le=MANY, description="how far back queries reach, in clip lengths over all copies"
    )
    window: int = Field(0, ge=0, le=MANY, description="if set, only this many of the latest answers are trained on")
    rater_error: float = Field(0.1, ge=0, lt=1, description="the share of answers assumed to be random")
    weigh_raters: bool = Field(True, description="let an unreliable rater count for less")
