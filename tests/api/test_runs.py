import json
import random
import shutil
import signal
import sys
from functools import partial

import crashes
import gymnasium as gym
import numpy as np
import pytest
from toys import Counter, Slider, prefers_right

import rather
from rather import RatherError
from rather.api.hints import command
from rather.control.config.config import Config
from rather.loop import recorder
from rather.runs.folder import RunFolder
from rather.runs.metrics import read_metrics

SHORT = {"teacher": "oracle", "labels": 8, "steps": 3000, "quiet": True}


class Crash(Exception):
    pass


def crash_at(step):
    def callback(progress, policy):
        if progress.steps >= step:
            raise Crash

    return callback


def outcome(run):
    metrics = [{key: row[key] for key in row if key != "seconds"} for row in read_metrics(run.path)]
    return (run.path / "policy.safetensors").read_bytes(), metrics, run.status()


@pytest.mark.parametrize(
    ("env", "teacher", "learner"),
    [("Pendulum-v1", "crowd", "sac"), ("CartPole-v1", "mistake", "ppo"), ("CartPole-v1", "oracle", "reinforce")],
)
def test_one_seed_gives_one_result_even_across_a_crash(tmp_path, monkeypatch, env, teacher, learner):
    settings = SHORT | {
        "teacher": teacher,
        "learner": learner,
        "labels": 16,
        "answer": "choice,rating",
        "ppo": {"horizon": 16},
    }
    unbroken, other = (rather.teach(env, seed=seed, out=tmp_path / f"{seed}", **settings) for seed in (0, 1))

    monkeypatch.setattr(recorder, "SAVE_SECONDS", 0)
    monkeypatch.setattr(recorder, "SAVE_SHARE", 1e9)
    with pytest.raises(Crash):
        rather.teach(env, out=tmp_path / "broken", callback=crash_at(1400), **settings)
    monkeypatch.setattr(recorder, "SAVE_SECONDS", 1e9)  # so that the store gets ahead of the checkpoint
    with pytest.raises(Crash):
        rather.resume(tmp_path / "broken", callback=crash_at(2600), quiet=True)
    assert outcome(rather.resume(tmp_path / "broken", quiet=True)) == outcome(unbroken) != outcome(other)


def test_sigkill_loses_no_acknowledged_answer(tmp_path):
    options = ("--labels", 30, "--steps", 4000)
    acknowledged, lost, finished = crashes.with_a_client(tmp_path, 3, random.Random(0), *options)
    assert (lost, finished) == (0, True) and acknowledged >= 27


def test_ctrl_c_saves_and_says_how_to_go_on(tmp_path, capsys):
    def interrupt(progress, policy):
        if progress.steps > 1000:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        rather.teach("Pendulum-v1", out=tmp_path, callback=interrupt, **SHORT | {"quiet": False})
    assert f"rather resume {tmp_path}" in capsys.readouterr().err
    assert not rather.Run(tmp_path).status()["finished"]
    seen = []
    rather.resume(tmp_path, quiet=True, callback=lambda progress, _: seen.append(progress.steps))
    assert (seen[0] > 1000, seen[-1]) == (True, 3008)


def test_a_finished_run_takes_more_labels(run):
    before = outcome(run)
    assert outcome(rather.resume(run, quiet=True)) == before
    with pytest.raises(RatherError, match="use --labels 25"):
        rather.resume(run, labels=5)
    with pytest.raises(RatherError, match="This run is in Pendulum-v1"):
        rather.resume(run, labels=25, env=partial(gym.make, "Pendulum-v1", g=1))
    rather.resume(run, labels=25, steps=4000, quiet=True)
    status = run.status()
    assert (status["labels"], status["total_labels"]) == (25, 25)
    assert (status["labels"], status["steps"], status["finished"]) == (25, 4000, True)


def test_nothing_is_overwritten(run, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/todo.txt").touch()
    for out, message in ((run.path, "already holds a run"), (tmp_path / "notes", "not an empty folder")):
        with pytest.raises(RatherError, match=message):
            rather.teach("Pendulum-v1", out=out, **SHORT)
    with pytest.raises(RatherError, match="holds a run"):
        run.export(run.path)


def test_code_must_be_named_again(tmp_path):
    with pytest.raises(Crash):
        rather.teach(Slider, out=tmp_path, callback=crash_at(1000), **SHORT | {"teacher": prefers_right})
    with pytest.raises(RatherError, match="--env"):
        rather.resume(tmp_path, teacher=prefers_right)
    with pytest.raises(RatherError, match="--teacher"):
        rather.resume(tmp_path, env=Slider)
    with pytest.raises(RatherError, match="space is not that of this run"):
        rather.resume(tmp_path, env="Pendulum-v1", teacher=prefers_right)
    assert rather.resume(tmp_path, env="toys:Slider", teacher="toys:prefers_right", quiet=True).status()["finished"]
    hint = partial(command, "resume", RunFolder(tmp_path), labels=9)
    assert hint(rather.Run(tmp_path).config).endswith("--env toys:Slider --teacher toys:prefers_right --labels 9")
    assert hint(Config(env="python:make")) == f"rather.resume('{tmp_path}', env=..., labels=9)"
    assert rather.load_policy(tmp_path)([0]).shape == (1,)


def test_another_teacher_takes_over_from_a_judge_in_a_new_run(tmp_path, capsys):
    short = {"steps": 800, "envs": 2}
    judged = rather.teach(Slider, teacher=prefers_right, labels=4, out=tmp_path / "judged", **short)
    with pytest.raises(RatherError, match="For another, start a run with --labels-from"):
        rather.resume(judged, env=Slider, teacher="human", labels=6)
    for labels, total in ((None, 4), (6, 6)):
        start = {"labels_from": judged.path, "policy_from": judged.path, "out": tmp_path / str(total)}
        assert rather.teach(Slider, teacher="oracle", labels=labels, **start, **short).status()["labels"] == total
        assert ("To answer more" in capsys.readouterr().err) == (labels is None)


@pytest.mark.parametrize("setting", ["env", "teacher"])
def test_a_run_folder_never_causes_an_import(run, tmp_path, monkeypatch, setting):
    (tmp_path / "planted.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    manifest = json.loads((run.path / "config.json").read_text())
    manifest["config"][setting] = "planted:Pendulum-v1"
    (run.path / "config.json").write_text(json.dumps(manifest))
    with pytest.raises(RatherError, match="Name it again"):
        rather.resume(run, labels=30)
    assert "planted" not in sys.modules


def test_models_take_one_step_or_a_batch(run):
    policy, reward = rather.load_policy(run), rather.load_reward(run)
    observations = np.random.default_rng(0).normal(size=(4, 2, 3))
    actions = policy(observations)
    assert gym.make("Pendulum-v1").action_space.contains(policy(observations[1, 0]))
    assert policy(observations[1, 0]) == pytest.approx(actions[1, 0], abs=1e-5)
    single = reward(observations[1, 0], actions[1, 0], observations[1, 0])
    assert single == pytest.approx(reward(observations, actions, observations)[1, 0], abs=1e-5)
    with pytest.raises(RatherError, match=r"expected shape \(3,\)"):
        policy(np.zeros(4))
    with pytest.raises(RatherError, match="does not hold a policy"):
        rather.load_policy(run.path / "reward.safetensors")


def test_a_new_agent_trains_on_an_exported_reward_with_no_query(run, tmp_path):
    exported, step = run.export()[0].parent, ([1, 0, 0], [0], [1, 0, 0])
    expected = rather.load_reward(exported)(*step)
    new = rather.teach("Pendulum-v1", reward_from=exported, steps=1500, out=tmp_path / "new", quiet=True)
    shutil.rmtree(run.path)
    status = rather.resume(new, steps=2000, quiet=True).status()
    assert (status["labels"], status["open_queries"], status["steps"]) == (0, 0, 2000)
    assert rather.load_reward(new)(*step) == expected


def test_a_teacher_who_prefers_nothing_is_reported(tmp_path, capsys):
    run = rather.teach(Slider, out=tmp_path, **SHORT | {"teacher": lambda clip: 0, "quiet": False})
    assert "Nothing is being learned" in capsys.readouterr().err
    assert np.isfinite(run.evaluate(1, env=Slider).mean_return)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (partial(Counter, 500, nan_at=100), {}, "observation that is NaN"),
        (Slider, {"teacher": lambda clip: None}, "one finite number"),
        (Slider(), {}, "function that makes the environment"),
        (lambda: gym.make_vec("Pendulum-v1"), {}, "must return one gymnasium.Env"),
        (partial(Slider, crashes=True), {"teacher": "human", "no_browser": True, "port": 0}, "films clips died"),
    ],
)
def test_faults_in_the_users_code_are_named(tmp_path, env, settings, message):
    with pytest.raises(RatherError, match=message):
        rather.teach(env, out=tmp_path, **SHORT | settings)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    with pytest.raises(RatherError, match="needs the atari extra"):
        rather.teach("ALE/Pong-v5", out=tmp_path, **SHORT)


@pytest.mark.parametrize(
    ("env", "kwargs"),
    [("FrozenLake-v1", {}), ("Blackjack-v1", {}), ("LunarLander-v3", {}), ("ALE/Pong-v5", {"obs_type": "ram"})],
)
def test_stock_environments_run(tmp_path, env, kwargs):
    run = rather.teach(env, env_kwargs=kwargs, out=tmp_path, envs=2, **SHORT | {"steps": 600})
    assert run.status()["labels"] == 8 and np.isfinite(run.evaluate(1).mean_return)
