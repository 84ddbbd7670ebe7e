"""The shapes of nets, which can be named without importing PyTorch."""

from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from rather.settings import Settings

Layers: TypeAlias = list[tuple[np.ndarray, np.ndarray]]  # weights [in, out] and biases [out]
Size = Annotated[int, Field(ge=1, le=512)]
MANY = 1_000_000  # the limit on a count that has no tighter one
Hidden = Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], Field(max_length=8)]


class CnnSettings(Settings):
    """`[eyes]`: the policy's CNN."""

    convolutions: tuple[tuple[Size, Size, Size], ...] = Field(
        ((16, 8, 4), (32, 4, 2)), min_length=1, max_length=8, description="[filters, side, stride] of each layer"
    )
    features: int = Field(256, ge=1, le=4096, description="the width of the layer that follows them")
    differences: bool = Field(False, description="it takes the last frame, and how each differs from the one before")
    batch_norm: bool = Field(False, description="after each convolution")
    dropout: float = Field(0.0, ge=0, lt=1, description="after each convolution")
    bfloat16: bool = Field(True, description="train in it, where the hardware has it")


class RewardCnnSettings(CnnSettings):
    """`[reward_eyes]`: the reward model's CNN."""

    features: int = Field(64, ge=1, le=4096, description="the width of the layer that follows them")
    before: bool = Field(True, description="see the image before a step too: by default, unless frames are stacked")
