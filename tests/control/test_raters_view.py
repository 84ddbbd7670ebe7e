"""What a person is shown, from `teach` to the film."""

import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest
from installed import require
from scenes import SERVED, Redrawn, Rig, Stuck, decode, rating, teach
from toys import Slider, set_up

import rather
from rather.control.data.segments import Segment
from rather.control.video.process import CameraProcess
from rather.feedback.store import Store

DEADLINE = "rather.control.video.deadlines.CALL_SECONDS"


def rated_clips(run, spaces):
    with Store(run.path / "labels.db") as store:
        for item in {item for label in store.labels() for item in label.query.items}:
            yield Segment.from_item(store.item(item), spaces), *decode((run.path / f"films/{item}.mp4").read_bytes())


def untrained(plan, environment):
    return plan.config.make_learner(plan.config.task(environment.spaces, np.random.default_rng(0))).policy


def film_of(name, seconds):
    require(package := name.partition(":")[0], find_spec(package))
    plan, environment = set_up(name)
    with CameraProcess(environment, plan.config.camera_settings) as camera:
        return decode(camera.film_agent(untrained(plan, environment), 0, seconds))


def count(frame, colour):
    """Of the pixels in which that channel stands out."""
    return int((frame[..., colour].astype(int) - np.delete(frame, colour, -1).max(-1) > 50).sum())


def test_highway_env_shows_the_road_between_its_actions_too(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    frames, seconds = film_of("highway_env:highway-fast-v0", 2)
    assert all(count(frame, 1) > 100 for frame in frames), "the green car"
    assert (len(frames), seconds) == (10, 2) and (np.abs(np.diff(frames.astype(int), axis=0)).max((1, 2, 3)) > 99).all()


def test_minigrid_shows_the_grid_and_its_mission():
    (frame, *_), _ = film_of("minigrid:MiniGrid-Empty-5x5-v0", 0.2)
    grid, caption = frame[: frame.shape[1]], frame[frame.shape[1] :]
    assert count(grid, 0) > 1000 and count(grid, 1) > 1000 and (caption > 200).all(-1).sum() > 1000


def test_pointmaze_shows_its_ball_and_its_goal(opengl):
    frames, seconds = film_of("gymnasium_robotics:PointMaze_UMaze-v3", 0.3)
    red = (frames[0, ..., 0] > 150) & (frames[0, ..., 1] < 60)
    assert count(frames[0], 1) > 30 and red.sum() > 30 and seconds == pytest.approx(0.3)


@pytest.mark.parametrize("envs", [1, 2], ids=["as it plays", "replayed"])
def test_blank_frames_are_refused_before_a_run_is_made(tmp_path, envs):
    with pytest.raises(rather.RatherError, match=r"same blank picture, all of colour \(0, 0, 0\)"):
        teach(partial(Redrawn, np.zeros_like), tmp_path / "run", envs=envs)
    assert not (tmp_path / "run").exists()


def test_frames_of_wide_integers_are_filmed(tmp_path):
    run = teach(partial(Redrawn, np.int64), tmp_path / "run", envs=2)
    for segment, frames, _ in rated_clips(run, set_up(Slider)[1].spaces):
        assert np.allclose(frames.mean((1, 2, 3)), 128 + 100 * segment.observations[1:, 0], atol=4)
    assert run.status()["labels"] == 3


@pytest.mark.parametrize(("step", "envs"), [(0, 2), (5, 2), (0, 1), (5, 1)])
def test_a_hung_renderer_is_named_at_the_start_or_later(tmp_path, monkeypatch, step, envs):
    monkeypatch.setattr(DEADLINE, 2)
    before = psutil.Process().children()
    with pytest.raises(rather.RatherError, match=r"render\(\) did not return within 2 s"):
        teach(partial(Stuck, step), tmp_path / "run", envs=envs)
    assert (tmp_path / "run").exists() == bool(step) and psutil.Process().children() == before


OPEN_A_CAMERA = """
import functools, sys, scenes, toys
from rather.control.video.process import CameraProcess
plan, environment = toys.set_up(functools.partial(scenes.Stuck, sign=sys.argv[1]))
CameraProcess(environment, plan.config.camera_settings).__enter__()
"""


def test_a_hung_camera_does_not_outlive_a_parent_that_is_killed(tmp_path):
    sign = tmp_path / "drawing"
    with subprocess.Popen([sys.executable, "-c", OPEN_A_CAMERA, sign], cwd=Path(__file__).parents[1]) as parent:
        while not sign.exists() and parent.poll() is None:
            time.sleep(0.05)
        (camera,) = psutil.Process(parent.pid).children()
        os.kill(parent.pid, signal.SIGKILL)
    deadline = time.monotonic() + 10
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if camera.status() == psutil.STATUS_ZOMBIE:  # in a container, nothing may reap it
                raise psutil.ZombieProcess(camera.pid)
            time.sleep(0.05)
        camera.kill()


def test_what_exists_only_once_is_filmed_as_it_plays_and_resumes(tmp_path):
    rig, folder = partial(Rig, tmp_path / "device"), tmp_path / "run"
    run = teach(rig, folder, envs=1)
    with Store(folder / "labels.db") as store:
        for query in store.leases.take("owner", 99, 60):
            store.withdraw(query)  # so that the next must come from new footage
    rather.resume(run, env=rig, labels=6, steps=500, callback=rating(folder), **SERVED)
    clips = list(rated_clips(run, set_up(Slider)[1].spaces))
    for segment, frames, seconds in clips:
        assert np.allclose(frames.mean((1, 2, 3)), 128 + 100 * segment.observations[1:, 0], atol=5)
        assert seconds == pytest.approx(0.5)
    assert len(clips) > 6 and run.status()["labels"] == 6 and list(folder.glob("films/agent*"))
    assert run.film(tmp_path / "agent.mp4", env=rig).exists(), "the device was let go"


def test_an_ending_is_shown_for_long_enough_to_be_seen(tmp_path):
    run = teach(partial(Slider, falls=True), tmp_path / "run", envs=2, clip_steps=6, labels=8)
    paddings = [segment.padding for segment, *_ in rated_clips(run, set_up(Slider)[1].spaces) if segment.terminated]
    assert min(paddings) >= 2


def test_a_run_goes_on_when_its_only_rater_is_excluded_and_its_films_are_gone(tmp_path):
    run = teach(Slider, tmp_path / "run", "mallory", envs=2)
    with Store(run.path / "labels.db") as store:
        store.roster.exclude("mallory")
    shutil.rmtree(run.path / "films")
    rather.resume(run, env=Slider, callback=rating(run.path), **SERVED)
    with Store(run.path / "labels.db") as store:
        assert [label.rater for label in store.counted_labels()] == ["owner"] * 3
