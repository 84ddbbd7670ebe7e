"""Makes the policy that a run starts from, out of demonstrations or out of a policy that is not ours."""

from collections.abc import Sequence

import numpy as np

from rather.control.data.rollout import Rollout, Transitions
from rather.control.data.segments import Segment
from rather.control.learners.base import Learner
from rather.control.learners.cloning import Cloner
from rather.control.learners.endings import PRACTICE
from rather.control.policies.foreign import ForeignPolicy
from rather.control.policies.policy import Policy
from rather.control.rewards.base import steps_of

ROUNDS, ROUND_STEPS, ROUND_UPDATES = 8, 4000, 600  # of DAgger
SCARCE = 10  # times fewer steps, in an environment with one copy, which may be real
CLONING_UPDATES = 2000


def from_demonstrations(
    demos: Sequence[Segment], learner: Learner, rollout: Rollout, rng: np.random.Generator
) -> Policy:
    """By behaviour cloning. Inputs are scaled to random play as well, since the agent will stray from these."""
    shown = transitions_of(demos)
    for steps in (rollout.collect(learner.policy, _ticks(rollout))[0], shown):
        Learner.observe(learner, steps, np.zeros(steps.terminated.shape))
    cloner = Cloner(learner.policy, rng)
    cloner.fit(shown.observations[:, 0], shown.actions[:, 0], CLONING_UPDATES)
    return _practised(cloner.policy)


def from_foreign(mentor: ForeignPolicy, learner: Learner, rollout: Rollout, rng: np.random.Generator) -> Policy:
    """By DAgger (Ross et al. 2011): the clone plays, and is told what the mentor would have done at each step."""
    steps, parts, cloner = rollout.collect(mentor, _ticks(rollout))[0], [], None
    for _ in range(ROUNDS):
        seen, masks = np.concatenate(steps.observations), np.concatenate(steps.masks)
        parts.append((seen, mentor.act(seen, masks=None if masks.all() else masks), masks))
        if cloner is None:
            untrained = rollout.aside(int(rng.integers(2**63))).collect(learner.policy, _ticks(rollout))[0]
            for each in (untrained, steps):
                Learner.observe(learner, each, np.zeros(each.terminated.shape))
            cloner = Cloner(learner.policy, rng)
        observations, actions, masks = map(np.concatenate, zip(*parts, strict=True))
        cloner.fit(observations, actions, ROUND_UPDATES, masks)
        if len(parts) < ROUNDS:
            steps = rollout.collect(cloner.policy, _ticks(rollout))[0]
    assert cloner
    return _practised(cloner.policy)


def transitions_of(episodes: Sequence[Segment]) -> Transitions:
    """As if one copy had played them, one after another."""
    before, actions, after, terminated = steps_of(episodes)
    ended = np.isin(np.arange(len(actions)), np.cumsum([each.steps for each in episodes]) - 1)
    flags = terminated, ended & ~terminated, np.ones(actions.shape, bool), np.zeros(len(actions), np.float32)
    return Transitions(*(each[:, None] for each in (before, before[:, :0], actions, actions, after, *flags)))


def _ticks(rollout: Rollout) -> int:
    copies = len(rollout.buffer.playing)
    return max(1, ROUND_STEPS // (SCARCE if copies == 1 else copies))


def _practised(policy: Policy) -> Policy:
    """So that training hardly shifts its inputs under it, and its endings count in full."""
    policy.inputs.count = PRACTICE[1]
    return policy
