"""The hand-written gradients are held to autograd of the learners' own losses, and stand aside for any other loss."""

import importlib.util
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from test_masks import Doors
from toys import Slider, Spot, Switchboard, set_up, start

from rather.control.learners import LEARNERS, Task, fast_gradients, ppo
from rather.control.learners.a2c import A2c
from rather.control.learners.sac import Sac
from rather.control.nets.optimiser import Adam

MIXED = partial(Switchboard, mixed=True)
CNN = {"convolutions": [[4, 4, 4]], "features": 8, "dropout": 0.25, "batch_norm": True, "bfloat16": False}
SPACES = {"continuous": Slider, "mixed": MIXED, "masked": Doors, "images": Spot, "both": partial(Spot, told=True)}
FAST = {name: table for name, table in LEARNERS.items() if hasattr(table, "fast_gradients")}
CASES = [
    (name, spaces)
    for name, table in FAST.items()
    for spaces in SPACES
    if (name != "sac" or spaces == "continuous") and (table.takes_images or spaces not in ("images", "both"))
]


def gradients_of_an_update(monkeypatch, name, env, fast, critic_only=False):
    """Of each step. The weights are shaken in place of being stepped, so that both paths meet the same ones."""
    table = {"batch": 32} if name == "sac" else {"entropy": 0.3}
    table |= {"ppo": {"batch": 32, "epochs": 2}, "trpo": {"epochs": 2}}.get(name, {})
    cnn = {"eyes": CNN} if getattr(env, "func", env) is Spot else {}
    learner, rollout = start(env, learner=name, envs=2, **cnn, **{name: table | {"fast_gradients": fast}})
    found, generator = [], torch.Generator().manual_seed(0)

    def step(optimiser, gradients, max_norm=0):
        found.append(torch.cat([part.ravel() for part in gradients]))
        optimiser.weights += 0.05 * torch.randn(optimiser.weights.shape, generator=generator)

    monkeypatch.setattr(Adam, "step", step)
    learner.observe(*rollout.collect(learner.policy, 48))
    if name == "sac":  # so that some log standard deviations are clamped
        learner.actor.layers[-1][0].detach().mul_(20)
    learner.update(-1, 1, critic_only)
    assert learner._fast == fast, "If a loss has changed, mend its gradients and then its checksum in DERIVED_FROM."
    return found, learner


@pytest.mark.parametrize(("name", "spaces"), CASES)
def test_the_fast_path_is_autograd_of_the_losses(monkeypatch, name, spaces):
    (fast, learner), (slow, _) = (gradients_of_an_update(monkeypatch, name, SPACES[spaces], on) for on in (True, False))
    assert fast and all(each.abs().max() > 1e-3 for each in slow)
    torch.testing.assert_close(fast, slow, atol=1e-5, rtol=1e-3)
    assert learner.policy.masked == (spaces == "masked")
    assert name != "ppo" or learner.metrics()["train/clip_fraction"] > 0


def test_so_is_that_of_a_critic_that_learns_alone(monkeypatch):
    (fast, _), (slow, _) = (gradients_of_an_update(monkeypatch, "ppo", MIXED, on, True) for on in (True, False))
    assert len(fast) == 4
    torch.testing.assert_close(fast, slow, atol=1e-5, rtol=1e-3)


def test_the_setting_switches_the_fast_path_off(monkeypatch):
    for function in ("actor_critic", "sac_actor", "squared_error"):
        monkeypatch.delattr(fast_gradients, function)
    for name in FAST:
        assert gradients_of_an_update(monkeypatch, name, Slider, fast=False)[0]


def moved_by_an_update(own, name):
    """Whether each optimiser's weights have changed."""
    plan, environment = set_up(Slider, learner="mine:Own", envs=2, **{name: {"hidden": [5]}})
    learner = plan.config.make_learner(plan.config.task(environment.spaces, np.random.default_rng(0)), own)
    assert learner.policy.layers[0][1].shape == (5,)  # it has its parent's table
    nets = [learner.actor, learner.critics] if name == "sac" else [learner.nets.actor, learner.nets.critic]
    tensors = [net.parameters[0] for net in nets] + ([learner.log_temperature] if name == "sac" else [])
    before = [each.detach().clone() for each in tensors]
    learner.observe(*start(Slider, envs=2)[1].collect(learner.policy, 40))
    learner.update(0, 1)
    return [not torch.equal(*pair) for pair in zip(before, tensors, strict=True)]


@pytest.mark.parametrize("name", LEARNERS)
def test_a_loss_that_is_overridden_is_the_one_that_is_descended(name):
    parent = type(start(Slider, learner=name)[0])
    losses = ["actor_loss", "critic_loss", "temperature_loss"] if parent is Sac else ["policy_loss", "value_loss"]
    assert all(moved_by_an_update(type("Same", (parent,), {}), name))
    for loss in losses:
        own = type("Own", (parent,), {loss: lambda self, *given, loss=loss: 0 * getattr(parent, loss)(self, *given)})
        assert moved_by_an_update(own, name) == [each != loss for each in losses]


def test_a_loss_that_is_borrowed_from_another_learner_gets_autograd():
    learner, _ = start(Slider, learner="ppo")
    task = Task(learner.policy.spaces, 0.9, 1, np.random.default_rng(0))
    assert (
        learner._fast
        and not type("Unclipped", (ppo.Ppo,), {"policy_loss": A2c.policy_loss})(task, learner.settings)._fast
    )


def test_a_loss_that_is_edited_where_it_stands_is_descended_too(tmp_path, monkeypatch):
    source = Path(ppo.__file__).read_text(encoding="utf-8")
    (tmp_path / "ppo.py").write_text(source.replace("return 0.5 *", "return 0.0 *"), encoding="utf-8")
    spec = importlib.util.spec_from_file_location(ppo.__name__, tmp_path / "ppo.py")
    monkeypatch.setitem(sys.modules, ppo.__name__, edited := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(edited)
    assert moved_by_an_update(edited.Ppo, "ppo") == [True, False]
