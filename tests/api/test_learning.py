"""Whole runs that must learn, each beside a control that must not."""

import json
from functools import partial

import numpy as np
import pytest
from overshoot import make_overshoot
from raters import PANEL
from toys import Slider, Switchboard

import rather
from rather.runs.metrics import read_metrics


@pytest.fixture
def teach(tmp_path_factory):
    return lambda env, **settings: rather.teach(env, out=tmp_path_factory.mktemp("run"), quiet=True, **settings)


def test_pendulum_from_thirty_labels(teach):
    taught = teach("Pendulum-v1", teacher="oracle", labels=30)
    # Random answers would not do as the control: now and then they happen to favour upright.
    control = teach("Pendulum-v1", teacher="oracle", raters=[{"name": "inverted", "flip": 1}], labels=30, steps=20_000)
    assert taught.evaluate(20).mean_return > -250 > -500 > control.evaluate(20).mean_return
    reward = rather.load_reward(taught)
    upright, hanging = np.array([[1.0, 0, 0], [-1, 0, 0]])
    assert reward(upright, [0], upright) > reward(hanging, [0], hanging) + 1


def test_cartpole_balances_or_falls_as_the_judge_prefers(teach):
    balancing = teach("CartPole-v1", teacher="oracle", labels=80, steps=120_000)
    falling = teach("CartPole-v1", teacher=lambda clip: -len(clip.actions), labels=40, steps=30_000)
    assert balancing.evaluate(10).mean_length > 300
    assert falling.evaluate(10).mean_length < 20


@pytest.mark.parametrize("learner", ["sac", "ppo", "a2c", "trpo", "reinforce"])
def test_the_true_reward_baseline_learns_and_asks_nothing(teach, learner):
    steps = 8000 if learner == "sac" else 30_000
    settings = {"true_reward": True, "learner": learner, "gamma": 0.9, "reinforce": {"learning_rate": 2e-3}}
    run, untrained = (teach(Slider, steps=n, **settings) for n in (steps, 1))
    assert run.evaluate(20, env=Slider).mean_return > -6 > -12 > untrained.evaluate(20, env=Slider).mean_return
    assert run.status()["labels"] == 0


@pytest.mark.parametrize(
    ("answer", "k"),
    [("choice", 4), ("ranking", 3), ("graded", 2), ("rating", 2), ("marks", 2), ("rating,ranking,marks", 6)],
)
def test_each_kind_of_answer_teaches_the_reward(teach, answer, k):
    positions = np.linspace(-1, 1, 50)[:, None]

    def correlation(**teacher):
        run = teach(Slider, answer=answer, k=k, labels=30, steps=3000, schedule={"rounds": 2}, **teacher)
        learned = rather.load_reward(run)(positions, 0 * positions, positions)
        return np.corrcoef(learned, -np.abs(positions[:, 0] - 0.5))[0, 1]

    assert correlation(teacher="oracle") > 0.75
    assert correlation(teacher="oracle", raters=[{"name": "inverted", "flip": 1}]) < -0.7


@pytest.mark.parametrize(("mixed", "best"), [(False, 10), (True, 20)])
def test_nested_spaces_train_and_export_in_their_own_layout(teach, mixed, best):
    make, clips = partial(Switchboard, mixed), []

    def judge(clip):
        clips.append(clip)
        switches, dial = (clip.actions["switches"], clip.actions["dial"]) if mixed else (clip.actions, 0)
        return np.sum((switches[:, 0] == clip.observations["light"]) + dial)

    run = teach(
        make, teacher=judge, labels=400, steps=20_000, clip_steps=2, ppo={"horizon": 32}, schedule={"rounds": 3}
    )
    untrained = teach(make, true_reward=True, steps=1)
    assert run.evaluate(10, env=make).mean_return > 0.8 * best > untrained.evaluate(10, env=make).mean_return
    image = clips[0].observations["more"]["image"]
    assert (image.shape, image.dtype) == ((2, 2, 3, 1), np.uint8)
    with pytest.warns(UserWarning, match="No film"):
        exported = run.export(env=make)[0].parent
    observation, _ = make().reset(seed=0)
    action = rather.load_policy(exported)(observation)
    assert make().action_space.contains(action)
    assert isinstance(rather.load_reward(exported)(observation, action, observation), float)


def test_careless_raters_are_flagged_and_count_for_less(teach):
    def outcome(weigh):
        reward = {"weigh_raters": weigh}
        run = teach(
            Slider, teacher="oracle", raters=PANEL, labels=200, steps=3000, reward=reward, schedule={"rounds": 8}
        )
        loss = [row["reward/loss"] for row in read_metrics(run.path) if "reward/loss" in row]
        return json.loads((run.path / "insights.json").read_text())["raters"], np.mean(loss[-4:])

    (raters, weighted_loss), (_, plain_loss) = outcome(True), outcome(False)
    assert {name for name, rater in raters.items() if rater["flag"]} == {"random", "inverted"}
    assert raters["inverted"]["weight"] < 0.05
    assert weighted_loss < 0.92 * plain_loss


def test_exploitation_is_reported_only_where_it_happens(teach):
    settings = {"teacher": "oracle", "labels": 30, "steps": 20_000}
    exploited, healthy = (teach(make_overshoot, schedule={"first_share": 1}, **settings), teach(Slider, **settings))
    assert exploited.evaluate(3, env=make_overshoot).mean_return < -500
    assert "exploiting the reward model" in exploited.status()["notices"][0]
    assert not any(row.get("reward/exploited") for row in read_metrics(healthy.path))


@pytest.mark.parametrize("scale", [0, 1])
def test_a_run_on_a_true_reward_that_is_always_0_says_so(teach, scale):
    run = teach(partial(Slider, reward_scale=scale), true_reward=True, learner="ppo", steps=4000)
    assert any("nothing to learn from" in each for each in run.status()["notices"]) == (scale == 0)


def test_a_resumed_run_remembers_that_it_was_paid(teach):
    scales = [1]
    env = lambda: Slider(reward_scale=scales[-1])  # noqa: E731
    run = teach(env, true_reward=True, learner="ppo", envs=2, steps=1000)
    scales.append(0)
    assert not rather.resume(run, env=env, steps=10_000, quiet=True).status()["notices"]
