"""An environment's `info` reaches judges and `eval`, and nothing that learns."""

import json
import signal
import threading
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from toys import Slider, Spot, start

import rather
from rather.cli import results
from rather.control.diagnostics.evaluation import evaluate
from rather.runs.checkpoints import load_state

TINY = {"labels": 12, "steps": 600, "envs": 2, "clip_steps": 5, "quiet": True}


class Telling(gym.Wrapper):
    """Tells what it saw in a dict and an array that it reuses, beside things that no file could hold."""

    def __init__(self, env=Slider):
        super().__init__(env())
        self.info = {"seen": np.zeros(2, np.float32), "lock": threading.Lock(), "picture": np.zeros((99, 99))}
        self.info |= {"log": "x" * 10**5, "deep": {"grip": np.bool_(True), "name": "puck"}}

    def step(self, action):
        observation, *rest, _ = super().step(action)
        self.info["seen"][:] = observation.flat[0]
        return observation, *rest, self.info


class Succeeding(Slider):
    """Reports success at its fifth step and at no other, in episodes with an even seed."""

    def __init__(self, key="success"):
        super().__init__()
        self.key = key

    def step(self, action):
        return *super().step(action)[:4], {self.key: float(self.time == 5 and self.np_random_seed % 2 == 0)}


def by_info(clip):
    return np.mean([info["seen"][0] for info in clip.info])


@pytest.mark.parametrize("env", [Slider, Spot])
def test_a_judge_gets_the_info_of_each_real_step(env, tmp_path):
    clips = []

    def judge(clip):
        clips.append(clip)
        return by_info(clip)

    rather.teach(
        partial(Telling, env), teacher=judge, answer="choice,marks", out=tmp_path, **TINY | {"labels": 4, "steps": 120}
    )
    assert {len(clip.info) for clip in clips} == {1, 5}
    for clip in clips:
        assert [info["seen"][0] for info in clip.info] == [each.flat[0] for each in clip.next_observations]
    rest = {"lock": None, "picture": None, "log": None, "deep": {"grip": True, "name": "puck"}}
    assert clips[0].info[0] | {"seen": 0} == rest | {"seen": 0} and clips[0].info[0]["seen"].dtype == np.float32


def test_a_run_with_a_judge_that_reads_info_resumes_exactly(tmp_path):
    def interrupt(progress, policy):
        if progress.labels > 6:
            signal.raise_signal(signal.SIGINT)

    whole = rather.teach(Telling, teacher=by_info, out=tmp_path / "whole", **TINY)
    with pytest.raises(KeyboardInterrupt):
        rather.teach(Telling, teacher=by_info, out=tmp_path / "broken", callback=interrupt, **TINY)
    broken = rather.resume(tmp_path / "broken", env=Telling, teacher=by_info, quiet=True)
    assert np.array_equal(*(load_state(run.path / "policy.safetensors")["layers"][0][0] for run in (whole, broken)))


def test_no_info_is_kept_without_a_judge():
    learner, rollout = start(Telling, envs=2)
    rollout.collect(learner.policy, 3)
    assert [episode.notes for episode in rollout.buffer.playing.values()] == [None, None]


@pytest.mark.parametrize(("key", "rate"), [("success", 0.5), ("is_success", 0), ("other", None)])
def test_success_counts_at_any_step_and_is_success_at_the_end(key, rate):
    assert evaluate(lambda _: np.zeros(1, np.float32), Succeeding(key), 4, 0).success_rate == rate


def test_eval_reports_the_success_rate(tmp_path, capsys):
    run = rather.teach(Succeeding, true_reward=True, steps=10, envs=1, out=tmp_path, quiet=True)
    results.evaluate(run.path, 4, env=Succeeding)
    assert "Success rate 50% (2 of 4)" in capsys.readouterr().out
    results.evaluate(run.path, 4, env=Succeeding, as_json=True)
    assert json.loads(capsys.readouterr().out)["success_rate"] == 0.5
