"""A user's own reward net, selector and learner."""

import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from test_runs import Crash, crash_at, outcome
from torch import nn
from toys import Slider, Spot
from typer.testing import CliRunner

import rather
from rather import RatherError
from rather.cli.main import app
from rather.control.learners.settings import SacSettings
from rather.feedback.store import Store
from rather.loop import recorder
from rather.runs.metrics import read_metrics

SHORT = {"teacher": "oracle", "labels": 12, "steps": 1500, "reward": {"updates": 10}, "quiet": True}
HELD, FAR = ([0.5], [0], [0.5]), ([-0.9], [0], [-0.9])


def noisy_net(width):
    """With all that makes a resume hard: random draws, and buffers."""
    return nn.Sequential(nn.Linear(width, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.1), nn.Linear(16, 1))


class Rotating:
    """A selector with a state."""

    def __init__(self):
        self.calls = 0

    def __call__(self, scores, k, rng):
        self.calls += 1
        return (self.calls + np.arange(k)) % scores.shape[1]

    def state_dict(self):
        return {"calls": self.calls}

    def load_state_dict(self, state):
        self.calls = state["calls"]


def best_and_worst(scores, k, rng):
    return scores.mean(axis=0).argsort()[[-1, 0]]


class Jittery:
    """Trains only a bias, with PyTorch's own optimiser and generator."""

    horizon = 8

    def __init__(self, task):
        from rather.control.learners.sac import Sac

        self.policy, self.bias = Sac(task, SacSettings()).policy, torch.zeros(1, requires_grad=True)
        self.optimiser = torch.optim.Adam([self.bias], 0.01)

    def observe(self, transitions, rewards):
        self.target = float((transitions.actions[..., 0] * (rewards - rewards.mean())).mean())

    def update(self, ending, remaining, critic_only=False):
        self.optimiser.zero_grad()
        (self.bias - self.target + torch.randn(1)).square().backward()
        self.optimiser.step()
        self.policy.layers[-1][1][0] = self.bias.item()

    def metrics(self):
        return {"train/bias": self.bias.item()}

    def adopt(self, policy): ...

    def relabel(self, rewards): ...

    def state_dict(self):
        return {"bias": self.bias, "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state):
        self.bias.data.copy_(state["bias"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.policy.layers[-1][1][0] = self.bias.item()


def parts():
    return {"reward_net": noisy_net, "selector": Rotating(), "learner": Jittery}


def test_own_parts_resume_exactly_export_and_fill_the_dashboard(tmp_path, monkeypatch):
    unbroken = rather.teach(Slider, out=tmp_path / "unbroken", **parts(), **SHORT)
    monkeypatch.setattr(recorder, "SAVE_SECONDS", 0)
    monkeypatch.setattr(recorder, "SAVE_SHARE", 1e9)
    with pytest.raises(Crash):
        rather.teach(Slider, out=tmp_path / "broken", callback=crash_at(800), **parts(), **SHORT)
    for name in parts():
        with pytest.raises(RatherError, match=f"Name it again, with --{name.replace('_', '-')} "):
            rather.resume(tmp_path / "broken", env=Slider, **parts() | {name: None})
    torch.manual_seed(123)  # the caller's own generator neither matters nor is disturbed
    before = torch.get_rng_state()
    resumed = rather.resume(tmp_path / "broken", env=Slider, quiet=True, **parts())
    assert torch.equal(before, torch.get_rng_state())
    assert outcome(resumed) == outcome(unbroken)
    assert any("train/bias" in row for row in read_metrics(resumed.path))

    exported = resumed.export()[0].parent
    assert (exported / "policy.onnx").exists() and rather.load_policy(exported)([0]).shape == (1,)
    rewards = [rather.load_reward(path, reward_net=noisy_net) for path in (exported, unbroken)]
    assert rewards[0](*HELD) == rewards[1](*HELD) == rewards[0](*HELD) > rewards[0](*FAR)
    assert json.loads((resumed.path / "insights.json").read_text())["clips"]["best"]


def test_commands_take_names_and_a_folder_never_imports_them(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("from test_own_parts import Jittery, best_and_worst, noisy_net")
    monkeypatch.syspath_prepend(tmp_path)
    names = ["--reward-net", "mine:noisy_net", "--selector", "mine:best_and_worst", "--learner", "mine:Jittery"]
    out, invoke = str(tmp_path / "run"), CliRunner().invoke
    teach = ["teach", "Pendulum-v1", "--teacher", "oracle", "--labels", "4", "--steps", "1000", "--out", out]
    assert invoke(app, [*teach, *names]).exit_code == 0
    del sys.modules["mine"]
    assert invoke(app, ["eval", out, "--episodes", "1"]).exit_code == 0
    for action in (lambda: rather.load_reward(out), lambda: rather.resume(out, steps=1200)):
        with pytest.raises(RatherError, match="never loads"):
            action()
    assert "mine" not in sys.modules
    assert invoke(app, ["resume", out, "--steps", "1200", *names]).exit_code == 0


def test_the_selector_chooses_what_is_asked(tmp_path):
    def gaps(name, selector):
        run = rather.teach(Slider, selector=selector, out=tmp_path / name, **SHORT | {"schedule": {"checks": 0}})
        rows = list(map(json.loads, run.export()[0].read_text().splitlines()))
        worth = lambda item: -np.abs(np.array(item["observations"]) - 0.5).mean()  # noqa: E731
        return np.mean([worth(row["items"][0]) - worth(row["items"][1]) for row in rows if row["step"] > 500])

    assert gaps("own", best_and_worst) > 0.8 > 2 * abs(gaps("random", "random"))


def test_a_reward_net_teaches_from_images_and_pays_in_other_runs(tmp_path):
    eyes = {"convolutions": [[2, 4, 4]], "features": 4}
    small = SHORT | {"steps": 400, "envs": 2, "eyes": eyes}
    first = rather.teach(Spot, reward_net=noisy_net, reward_eyes=eyes, out=tmp_path / "first", **small)
    second = rather.teach(Spot, reward_from=first, reward_net=noisy_net, steps=400, envs=2, out=tmp_path / "second")
    paid = []
    for run in (first, second):
        env = rather.LearnedRewardWrapper(Spot(), run, reward_net=noisy_net)
        env.reset(seed=0)
        paid.append(env.step(0)[1])
    assert paid[0] == paid[1] != 0
    with pytest.raises(RatherError, match="another shape"):
        rather.load_reward(first, reward_net=lambda width: nn.Linear(width, 1))


SHARED = nn.Linear(3, 1)


@pytest.mark.parametrize(
    ("make_net", "message"),
    [
        (lambda width: nn.Linear(width, 2), r"to \[rows, 1\]"),
        (lambda _: SHARED, "a new net"),
        (abs, "an nn.Module"),
        (SHARED, "is a net"),
        (nn.Linear, r"as Linear\(width\)"),
    ],
)
def test_a_net_of_the_wrong_form_is_refused_before_a_run_is_made(tmp_path, make_net, message):
    with pytest.raises(RatherError, match=message):
        rather.teach(Slider, reward_net=make_net, out=tmp_path, **SHORT)
    assert rather.teach(Slider, out=tmp_path, **SHORT | {"steps": 400}).status()["finished"]


def test_a_callback_gets_every_metric(tmp_path):
    heard = []

    def callback(progress, policy):
        heard.extend([{"step": progress.steps, **progress.metrics}] if progress.metrics else [])

    run = rather.teach(Slider, callback=callback, out=tmp_path, **SHORT)
    assert heard == read_metrics(run.path)
    assert {"reward/loss", "episode/true_return", "train/entropy"} <= {name for row in heard for name in row}


def test_a_wrapper_takes_a_callback_a_reward_net_and_a_selector(tmp_path):
    heard, selector = [], Rotating()
    own = {"reward_net": noisy_net, "selector": selector, "callback": lambda progress, _: heard.append(progress)}
    with rather.PreferenceWrapper(gym.make("Slider-v0"), out=tmp_path, **own, **SHORT) as env:
        for episode in range(40):
            env.reset(seed=episode)
            for _ in range(40):
                env.step(env.action_space.sample())
        assert env.reward_model(*HELD) > env.reward_model(*FAR)
    assert [each.metrics for each in heard if each.metrics] == [
        {name: value for name, value in row.items() if name != "step"} for row in read_metrics(Path(tmp_path))
    ]
    assert heard[-1].finished and selector.calls == 12 - 1  # checks are not its to choose


def test_each_clip_is_stored_and_exported_with_the_step_that_it_was_played_at(run, tmp_path):
    def origins(path):
        with Store(path / "labels.db") as store:
            return [(label.query.step, label.query.origins) for label in store.labels()]

    played = [(asked, int(origin.partition("@")[2])) for asked, each in origins(run.path) for origin in each]
    assert all(0 <= step <= asked for asked, step in played) and max(step for _, step in played) > 1000
    for file in run.export()[:2]:
        new = rather.teach("Pendulum-v1", labels_from=file, out=tmp_path / file.suffix, **SHORT | {"labels": 20})
        assert origins(new.path) == origins(run.path)


class Forgetful(rather.Learner):
    """Saves only its actor, and makes a new policy from it in each update."""

    def __init__(self, task):
        self.horizon, self.spaces, self.actor = 8, task.spaces, nn.Sequential(nn.Linear(1, 1))
        self.actor[0].bias.data.fill_(-0.3)
        self.policy = rather.Policy.from_module(task.spaces, self.actor)

    def observe(self, transitions, rewards):
        super().observe(transitions, rewards)
        self.gain = float(rewards.mean())

    def update(self, ending, remaining, critic_only=False):
        self.actor[0].bias.data += 0.1 + self.gain / 100
        self.policy = rather.Policy.from_module(self.spaces, self.actor)

    def metrics(self):
        return {"step": -1}

    def state_dict(self):
        return {"actor": self.actor.state_dict()}

    def load_state_dict(self, state):
        self.actor.load_state_dict(state["actor"])


def test_the_policy_is_followed_and_saved_whatever_the_learner_does_with_it(tmp_path, monkeypatch):
    own = {"learner": Forgetful, "selector": Rotating, "reward_net": lambda _: nn.LazyLinear(1)}
    unbroken = rather.teach(Slider, out=tmp_path / "unbroken", **own, **SHORT)
    monkeypatch.setattr(recorder, "SAVE_SECONDS", 0)
    monkeypatch.setattr(recorder, "SAVE_SHARE", 1e9)
    with pytest.raises(Crash):
        rather.teach(Slider, out=tmp_path / "broken", callback=crash_at(800), **own, **SHORT)
    assert outcome(rather.resume(tmp_path / "broken", env=Slider, quiet=True, **own)) == outcome(unbroken)
    assert rather.load_policy(unbroken).layers[0][1].item() > 0  # it began below
    assert min(row["step"] for row in read_metrics(unbroken.path)) > 0

    before = outcome(unbroken), unbroken.config
    with pytest.raises(RatherError, match="Name the very parts that it was trained with"):
        rather.resume(unbroken, env=Slider, steps=3000, quiet=True, **own | {"learner": Jittery})
    assert (outcome(unbroken), unbroken.config) == before


COUNTING = Rotating()


def test_a_named_selector_carries_no_state_between_runs_and_tables_are_not_for_own_learners(tmp_path):
    with pytest.warns(UserWarning, match="'ppo.epochs' has no effect"):
        rather.teach(Slider, selector=f"{__name__}:COUNTING", learner=Jittery, ppo={"epochs": 2}, out=tmp_path, **SHORT)
    assert COUNTING.calls == 0
