"""The examples of a user's own parts, run as their docstrings say."""

import re
import runpy
from importlib import import_module
from itertools import compress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load
from torch import nn

import rather
from rather.feedback.store import Store

EXAMPLES = Path(__file__).parents[1] / "examples"


def heights(run):
    """The pendulum's mean height, from -1 to 1, in each clip that was asked about: [answers, clips]."""
    with Store(run.path / "labels.db") as store:
        asked = [[store.item(id) for id in label.query.items] for label in store.labels()]
    return np.array([[load(item.data)["observations"][:, 0].mean() for item in items] for items in asked])


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    """Gives its names, and the numbers that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        names = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return names, list(map(float, re.findall(r": (-?[\d.]+)", capsys.readouterr().out)))

    return run


def test_the_reward_net_is_trained_and_teaches(run_example):
    names, (upright, hanging, mean_return) = run_example("own_reward_net.py")
    assert upright > hanging + 1 and mean_return > -800  # random actions get -1,200

    nets = []
    rather.load_reward(names["run"], reward_net=lambda width: nets.append(names["make_net"](width)) or nets[-1])
    norms = [layer for net in nets for layer in net.modules() if isinstance(layer, nn.LayerNorm)]
    assert len(norms) == 10 and all(layer.weight.std() > 0 for layer in norms)  # they start as all ones


def test_entropy_sampling_chooses_the_queries(run_example):
    def stop(progress, _):
        if progress.labels:
            raise InterruptedError

    def first_round(selector, out):
        with pytest.raises(InterruptedError):
            rather.teach(
                "Pendulum-v1", selector=selector, teacher="oracle", labels=30, steps=20_000, callback=stop, out=out
            )
        return heights(rather.Run(out)).tolist()

    names, (mean_return,) = run_example("own_selector.py")
    run, choose = names["run"], names["entropy_sampling"]
    assert heights(run)[:6].tolist() == first_round(choose, "own") != first_round("disagreement", "default")
    assert mean_return > -1100  # random actions get -1,200

    # Every member calls the last two a toss-up, so query by committee would not ask.
    assert set(choose(np.array([[-9, 5, 5], [-4, 5, 5]]), 2, np.random.default_rng(0))) == {1, 2}


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return import_module


def test_a_fallen_hopper_feels_the_parts_that_lie_on_the_floor(example):
    env = example("backflip").standing()
    env.reset(seed=0)
    steps = [env.step(np.array([-1.0, 1, 0])) for _ in range(100)]
    for observation, *_, seen in steps:
        felt = compress(["torso_geom", "thigh_geom", "leg_geom", "foot_geom"], observation[-4:])
        assert observation in env.observation_space and sorted(felt) == seen["touching"]
    assert example("backflip").spoiled(steps[-1][-1]) and not example("backflip").spoiled(steps[0][-1])


def test_a_hopper_is_tossed_by_its_seed_and_sees_its_whole_spin(example):
    env = example("backflip").make_env()
    heights = [env.reset(seed=seed)[0][0] for seed in [*range(20), *range(20)]]
    assert heights[:20] == heights[20:] and 5 <= sum(height > 1.3 for height in heights[:20]) <= 15
    env.unwrapped.data.qvel[2] = -15
    assert -15 in env.observation()


def test_a_turn_is_clean_only_if_nothing_but_the_foot_touches_the_floor(example):
    seen = [{"pitch": -2 * np.pi * turned, "touching": ["foot_geom"]} for turned in np.arange(0, 3.5, 0.1)]
    seen[15]["touching"] = seen[33]["touching"] = ["foot_geom", "leg_geom"]  # the fourth turn is not whole
    assert example("backflip").measure(seen) == {"turns": 3, "clean": 2}


def test_the_flips_judge_ranks_even_a_clumsy_turn_above_standing(example):
    def score(turns, touches=0):
        seen = [{"pitch": -2 * np.pi * turned, "touching": []} for turned in np.linspace(0, turns, 40)]
        for step in seen[:touches]:
            step["touching"] = ["torso_geom"]
        return example("backflip").judge(SimpleNamespace(info=seen, next_observations=np.ones((40, 1))))

    assert score(1) > score(1, touches=2) > score(1, touches=10) > score(0) > score(0, touches=10) > score(-1)


def test_the_cheetahs_judge_reads_its_pitch(example):
    one_leg = example("one_leg")
    env = one_leg.make_env()
    env.reset(seed=0)
    observation, *_, seen = env.step(np.ones(6))
    assert np.arctan2(*observation[[one_leg.SINE, one_leg.COSINE]]) == pytest.approx(seen["pitch"])


def test_enduros_wrapper_reads_the_cars_speed_and_its_judge_wants_the_traffics_pace(example):
    enduro = example("enduro")
    env = enduro.make_env()

    def drive(action):
        env.reset(seed=0)
        return [env.step(action)[-1] for _ in range(500)]

    idle, flat_out = drive(0), drive(1)
    assert idle[-1]["drift"] == 1 and min(step["drift"] for step in flat_out) < 0.1  # as it passes the traffic's speed
    assert 0 < np.mean([step["cars"][0] for step in flat_out]) < 1

    def score(drift, cars):
        return enduro.judge(SimpleNamespace(info=[{"drift": drift, "cars": cars}]))

    assert score(0, [1, 0, 0]) > score(0, [0, 0, 1]) > score(0, [0, 0, 0]) > score(1, [1, 0, 0])
