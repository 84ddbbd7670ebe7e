"""Builds the reward model that a run's settings ask for, with its trainer."""

from collections.abc import Mapping

import numpy as np

from rather.control.config.feedback import FeedbackSettings
from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.nets.cnn import CnnEncoder
from rather.control.rewards.base import SegmentTrainer
from rather.control.rewards.ensemble import SHARPNESS, Architecture, RewardEnsemble
from rather.control.rewards.members import MakeNet
from rather.control.rewards.sparse.model import SparseReward
from rather.control.rewards.sparse.trainer import SparseTrainer
from rather.control.rewards.trainer import RewardTrainer


def make_trainer(
    config: FeedbackSettings,
    spaces: Spaces,
    make_net: MakeNet | None,
    segments: Mapping[str, Segment],
    rng: np.random.Generator,
    shared: CnnEncoder | None = None,
) -> SegmentTrainer:
    """`shared` is the policy's CNN, for the joint loss."""
    settings, layout = config.reward, spaces.observation
    if settings.model == "sparse":
        return SparseTrainer(SparseReward(spaces, settings.members), segments, settings)
    sharpness = config.clip_steps if settings.summed else SHARPNESS
    shape = Architecture(settings.members, settings.hidden, float(settings.action_scale), sharpness, config.reward_net)

    def build() -> RewardEnsemble:
        encoder, views = shared, 1 + config.reward_eyes.before
        if layout.images and encoder is None and config.learns_reward:
            encoder = CnnEncoder(layout, config.reward_eyes, rng, settings.members, views, config.device)
        return RewardEnsemble(spaces, shape, rng, config.device, encoder, make_net)

    return RewardTrainer(build(), build, segments, settings, rng)
