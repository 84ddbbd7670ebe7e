"""A learner in plain PyTorch, of which examples/own_learner.py is one."""

import runpy
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from test_masks import Doors
from torch import nn
from toys import Slider, Spot, Switchboard, set_up, start

import rather
from rather import Policy, RatherError
from rather.control.learners.sac import Sac
from rather.control.policies.onnx_export import to_onnx
from rather.loop import recorder

Awr = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "own_learner.py"))["Awr"]
MIXED = partial(Switchboard, mixed=True)


def test_the_example_learns_from_preferences_and_not_from_inverted_ones(tmp_path):
    def score(name, **settings):
        settings |= {"teacher": "oracle", "labels": 30, "steps": 12_000, "schedule": {"rounds": 4}, "quiet": True}
        return rather.teach("CartPole-v1", learner=Awr, out=tmp_path / name, **settings).evaluate(5).mean_return

    # With no reward at all its policy would be noise, which now and then balances the pole.
    taught, misled = score("taught"), score("misled", raters=[{"name": "inverted", "flip": 1}])
    assert taught > 80 > misled


def test_the_example_resumes_exactly_and_its_policy_wants_its_masks(tmp_path, monkeypatch):
    def crash(progress, policy):
        if progress.steps > 400:
            raise ZeroDivisionError

    teach = partial(rather.teach, Doors, learner=Awr, true_reward=True, envs=2, steps=800, schedule={"warm_up": 50})
    teach(out=tmp_path / "unbroken", quiet=True)
    monkeypatch.setattr(recorder, "SAVE_SECONDS", 0)
    monkeypatch.setattr(recorder, "SAVE_SHARE", 1e9)
    with pytest.raises(ZeroDivisionError):
        teach(out=tmp_path / "broken", quiet=True, callback=crash)
    rather.resume(tmp_path / "broken", env=Doors, learner=Awr, quiet=True)
    np.testing.assert_equal(*(load_file(tmp_path / name / "policy.safetensors") for name in ("unbroken", "broken")))
    assert rather.load_policy(tmp_path / "broken").masked


def test_it_is_tuned_by_the_settings_that_are_not_its_own(tmp_path):
    settings = {"true_reward": True, "steps": 200, "trials": 2, "seeds": 1, "quiet": True}
    best = rather.tune("CartPole-v1", learner=Awr, out=tmp_path, **settings)
    assert {"env", "true_reward", "steps"} == set(tomllib.loads(best.read_text())) - {"gamma"}


def spaces_of(env):
    return set_up(env)[1].spaces


@pytest.mark.parametrize(
    ("env", "activation", "outputs", "log_std"),
    [(MIXED, nn.Tanh, 6, torch.tensor([-1.0])), (Slider, nn.ReLU, 1, None), (Slider, nn.ReLU, 2, None)],
)
def test_a_policy_acts_as_the_module_that_was_last_published(env, activation, outputs, log_std):
    spaces, squashed = spaces_of(env), outputs == 2
    width, dial = spaces.observation.width, spaces.action.continuous
    actor = nn.Sequential(nn.Linear(width, 4), activation(), nn.Linear(4, outputs, bias=False))
    policy, rows = Policy.from_module(spaces, actor, log_std), np.linspace(-2, 2, 5 * width).reshape(5, width)
    first = policy.act(rows)
    actor[0].bias.data += 3
    assert np.array_equal(policy.act(rows), first)
    policy.publish(actor, log_std)
    means = actor(torch.from_numpy(policy.preprocess(rows))).detach().numpy()[:, dial]
    assert policy.act(rows)[:, dial] == pytest.approx(np.tanh(means) if squashed else means, abs=1e-5)
    assert policy.log_std == (None if squashed else -0.5 if log_std is None else -1)
    assert not np.array_equal(policy.act(rows), first) and to_onnx(policy)  # which checks the graph against it


@pytest.mark.parametrize(
    ("env", "parts", "log_std", "message"),
    [
        (Slider, [nn.Linear(1, 3), nn.LayerNorm(3), nn.Linear(3, 1)], None, "Linear, LayerNorm, Linear"),
        (Slider, [nn.Linear(1, 1), nn.Tanh()], None, "between each two"),
        (Slider, [nn.Linear(1, 1), nn.Tanh(), nn.Linear(1, 1), nn.ReLU(), nn.Linear(1, 1)], None, "or else nn.ReLU"),
        (Slider, [nn.Linear(2, 3)], None, "maps 2 columns to 3. Make it 1 to 1"),
        (Slider, [nn.Linear(1, 1)], torch.zeros(2), "each continuous action: 1"),
        (Spot, [nn.Linear(1, 3)], None, "no images"),
    ],
)
def test_a_module_that_a_policy_cannot_follow_is_refused(env, parts, log_std, message):
    with pytest.raises(RatherError, match=message):
        Policy.from_module(spaces_of(env), nn.Sequential(*parts), log_std)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (type("Half", (rather.Learner,), {"update": print}), "Half lacks load_state_dict, observe, state_dict"),
        (type("Bare", (), {"__init__": lambda *_: None, "update": print}), "lacks observe, .*adopt, policy .*horizon"),
        (type("Deaf", (), {"__init__": lambda self: None}), r"callable as Deaf\(task\)"),
        (type("Mine", (Sac,), {}), "SAC needs bounded continuous actions"),
    ],
)
def test_what_is_no_learner_is_refused_before_a_run_is_made(tmp_path, own, message):
    with pytest.raises(RatherError, match=message):
        rather.teach("CartPole-v1", learner=own, true_reward=True, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_policy_is_never_adopted_in_name_only():
    ours, _ = start(Switchboard, ppo={"hidden": [4]})
    spaces = ours.policy.spaces
    actor = nn.Sequential(nn.Linear(spaces.observation.width, 4), nn.ReLU(), nn.Linear(4, spaces.action.width))
    with pytest.raises(RatherError, match="has relu layers"):
        ours.adopt(Policy.from_module(spaces, actor))
    with pytest.raises(RatherError, match="Awr has no `adopt`"):
        Awr(rather.Task(spaces, 0.9, 1, np.random.default_rng(0))).adopt(ours.policy)
