from dataclasses import replace
from functools import partial

import numpy as np
import onnxruntime
import pytest
from toys import Slider, Switchboard, set_up, start

from rather.control.diagnostics.epic import canonical, diagnose, pearson_distance
from rather.control.policies.onnx_export import to_onnx
from rather.control.rewards.ensemble import Architecture, RewardEnsemble


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        ("Pendulum-v1", {}),
        ("CartPole-v1", {"ppo": {"hidden": []}}),
        ("Blackjack-v1", {}),
        (partial(Switchboard, mixed=True), {}),
    ],
)
def test_onnx_runtime_acts_as_the_policy_does(env, settings):
    learner, rollout = start(env, **settings)
    steps, rewards = rollout.collect(learner.policy, 10)
    learner.observe(steps, rewards)
    policy = replace(learner.policy, stochastic=False)
    policy.layers[-1][0][:] = np.random.default_rng(0).normal(0, 0.5, policy.layers[-1][0].shape)
    seen, parts = policy.spaces.observation, policy.spaces.observation.decode_parts(steps.observations[-1])
    session = onnxruntime.InferenceSession(to_onnx(policy))
    actions = session.run(None, dict(zip(seen.names("observations"), parts, strict=True)))
    for ours, theirs in zip(policy.spaces.action.split(policy(seen.join(parts))), actions, strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-4, strict=True)
        assert len(np.unique(ours)) > 1


def test_epic_ignores_scale_and_shaping_but_not_sign():
    rng = np.random.default_rng(0)
    before, actions, after, any_actions, any_states = rng.normal(size=(5, 200, 1))

    def base(s, a, s2):
        return (s * a + s2**2 * a)[:, 0]

    def distance(other):
        samples = (before, after, any_actions, any_states, 0.9)
        return pearson_distance(*(canonical(each, each(before, actions, after), *samples) for each in (base, other)))

    assert distance(lambda s, a, s2: 3 * base(s, a, s2) + 7 + 50 * (0.9 * np.sin(s2) - np.sin(s))[:, 0]) < 1e-6
    assert distance(lambda *step: -base(*step)) == pytest.approx(1)
    assert distance(lambda s, a, s2: np.cos(9 * a[:, 0])) == pytest.approx(0.71, abs=0.07)


@pytest.mark.parametrize(("sign", "correlation", "epic"), [(1, 1, 0), (-1, -1, 1)])
def test_diagnostics_know_the_true_reward_from_its_opposite(sign, correlation, epic):
    plan, environment = set_up(Slider)
    model = RewardEnsemble(environment.spaces, Architecture(1, []), np.random.default_rng(0))
    model.rewards = lambda s, a, *_: -sign * np.abs((s + 0.2 * a).clip(-1, 1) - 0.5)[:, 0]
    found = diagnose(model, start(Slider)[0].policy, environment, 40, plan.config.gamma)
    assert found == pytest.approx({"correlation": correlation, "EPIC": epic, "regression fit": 1}, abs=0.05)
