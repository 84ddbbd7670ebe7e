import os
import threading
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium.envs.box2d.lunar_lander import heuristic
from scenes import Redrawn, Rig, Turnstile, decode, told
from toys import Counter, Slider, set_up, start

from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.rollout import Rollout
from rather.control.envs.vector.local import LocalVectorEnv
from rather.control.video import footage
from rather.control.video.camera import ClipRequest
from rather.control.video.captions import HEIGHT, caption_band
from rather.control.video.opening import open_camera
from rather.control.video.pictures import as_rgb
from rather.control.video.process import CameraProcess
from rather.control.video.replay import Replayer
from rather.errors import RatherError


def prepare(env, count=5, **settings):
    plan, environment = set_up(env, envs=1)
    learner, rollout = start(env, envs=1, **settings)
    rollout.collect(learner.policy, 200)
    windows = rollout.buffer.recent_windows(count, np.random.default_rng(0))
    return (environment, plan.config.camera_settings), learner.policy, list(map(ClipRequest.of, windows))


@pytest.mark.parametrize(("repeatable", "knows_policy"), [(True, True), (False, True), (False, False)])
def test_a_film_shows_the_very_steps_that_are_stored(repeatable, knows_policy, monkeypatch):
    # Starts that differ, but alike in every run: from some, a wall brings two plays of the same actions together.
    monkeypatch.setattr(Slider, "_np_random", np.random.default_rng(0))
    setup, policy, takes = prepare(partial(Slider, repeatable=repeatable))
    camera = Replayer(*setup)
    for take in takes:
        segment, film = camera.film_clip(take, policy if knows_policy else None)
        frames, seconds = decode(film)
        assert np.allclose(frames.mean(axis=(1, 2, 3)), 128 + 100 * segment.observations[1:, 0], atol=4)
        assert seconds == pytest.approx(1.5)
        assert np.array_equal(segment.observations, take.segment.observations) == repeatable


def test_an_ending_is_a_marked_still_that_fills_the_clip():
    setup, policy, takes = prepare(partial(Slider, falls=True))
    segment, film = Replayer(*setup).film_clip(takes[0], policy)
    frames, _ = decode(film)
    assert len(frames) == segment.steps + segment.padding == 30
    marked = frames.std(axis=(1, 2, 3)) > 5
    assert marked.tolist() == [False] * segment.steps + [True] * segment.padding


def test_a_film_of_the_agent_goes_on_past_the_limit_of_training():
    plan, environment = set_up("Pendulum-v1", max_episode_steps=5)
    film = Replayer(environment, plan.config.camera_settings).film_agent(start("Pendulum-v1")[0].policy, seconds=1)
    assert decode(film)[1] == pytest.approx(1)


def test_hopper_is_filmed_with_no_display_at_real_speed(opengl, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)
    setup, policy, takes = prepare("Hopper-v5", sac={"hidden": [64, 64]})  # whose first weights topple it soon
    with CameraProcess(*setup) as camera:
        segment, film = camera.film_clip(takes[0], policy)
    frames, seconds = decode(film)
    assert (setup[1].steps_per_second, setup[1].clip_steps) == (125, 188)
    assert seconds == pytest.approx(1.5, abs=0.05) and frames[0].std() > 10
    assert np.array_equal(segment.observations, takes[0].segment.observations)
    ended = frames[segment.steps // 4 + 2 :].astype(int)
    robot = ended[..., 0] - ended[..., 2] > 20  # it is brown
    first, last = (np.ptp(np.flatnonzero(each.any(axis=1))) for each in robot[[0, -1]])
    assert segment.terminated and last < 0.6 * first, "it is seen to fall"


def test_memory_levels_off_over_500_clips():
    setup, policy, takes = prepare(lambda: Slider(falls=True), 500)
    with CameraProcess(*setup) as camera:
        sizes = []
        for take in takes:
            camera.film_clip(take, policy)
            sizes.append(psutil.Process(camera._process.pid).memory_info().rss)
    assert max(sizes[400:]) - max(sizes[:200]) < 30e6


@pytest.mark.parametrize(("teacher", "advice"), [("human", "simulated --teacher"), ("oracle", r'"rgb_array"\.$')])
def test_an_environment_with_no_renderer_is_explained(teacher, advice):
    plan, environment = set_up(Counter, teacher=teacher)
    with (
        pytest.raises(RatherError, match=f"cannot be filmed.*{advice}"),
        CameraProcess(environment, plan.config.camera_settings),
    ):
        pass


def test_a_factory_that_cannot_travel_is_explained():
    lock = threading.Lock()
    with pytest.raises(RatherError, match="cannot be sent"):
        CameraProcess(*prepare(lambda: lock and Slider())[0])


def test_the_camera_ends_with_its_parents_pipe():
    with CameraProcess(*prepare(Slider)[0]) as camera:
        os.dup2(os.open(os.devnull, os.O_WRONLY), camera._process.stdin.fileno())
        assert camera._process.wait(10) == 0


COLOURS = np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    "drawn",
    [
        COLOURS.astype(np.int64),
        COLOURS.astype(np.float32),
        COLOURS / 255,
        COLOURS.transpose(2, 0, 1),
        np.dstack([COLOURS, COLOURS[..., 0]]),
        COLOURS.tolist(),
    ],
)
def test_any_plain_form_of_a_picture_gives_the_same_colours(drawn):
    assert np.array_equal(as_rgb(drawn), COLOURS) and as_rgb(drawn).dtype == np.uint8


@pytest.mark.parametrize(
    ("redraw", "cause"),
    [
        (lambda picture: picture * 300.0, "values from .* Scale them"),
        (lambda picture: picture * np.nan, "values from nan"),
        (lambda picture: None, "NoneType, which is no image"),
        (np.ravel, r"uint8 of shape \(4185,\)"),
    ],
)
def test_what_is_no_picture_is_explained(redraw, cause):
    plan, environment = set_up(partial(Redrawn, redraw))
    with pytest.raises(RatherError, match=rf"render\(\) returned {cause}"):
        Replayer(environment, plan.config.camera_settings)


@pytest.mark.parametrize("knows_policy", [True, False])
def test_a_dark_picture_that_changes_is_filmed_and_no_action_is_illegal(knows_policy):
    setup, policy, takes = prepare(Turnstile)
    camera = Replayer(*setup)
    assert all(camera.film_clip(take, policy if knows_policy else None)[0].steps for take in takes)
    assert len(decode(camera.film_agent(policy))[0]) == 40


def test_text_in_an_observation_is_a_caption_beneath_the_scene():
    def caption(words):
        setup, policy, takes = prepare(partial(told, words), 1)
        frames = decode(Replayer(*setup).film_clip(takes[0], policy)[1])[0]
        assert np.ptp(frames[:, : -HEIGHT - 8], axis=(1, 2, 3)).max() < 20, "the scene is left as it was"
        return frames[-1, -HEIGHT + 4 :].mean(-1) > 128

    assert not caption("").any() and (caption("go left") != caption("иди вправо")).sum() > 500


@pytest.mark.parametrize("words", ["put the red ball next to a grey door, " * 4, "W" * 5000, "one\ntwo\n" * 50])
def test_a_long_caption_stays_within_its_band(words):
    ink = np.asarray(caption_band(words, 480)).any(-1)
    assert ink.sum() > 3000 and not ink[[0, -1]].any() and not ink[:, [0, -1]].any()


def test_a_crash_breaks_the_lander_up_and_a_landing_leaves_it_standing():
    def spread(choose, seed):
        """How wide the lander is as its episode ends, and half a second on."""
        pilot = SimpleNamespace(reset=lambda seed: None, act=lambda row, rng, masks: np.eye(4)[choose(row)])
        frames = decode(camera.film_agent(pilot, seed))[0][[-51, -25]].astype(int)
        return [np.ptp(np.flatnonzero((frame[..., 2] - frame[..., 1] > 50).any(0))) for frame in frames]

    plan, environment = set_up("LunarLander-v3")
    camera = Replayer(environment, plan.config.camera_settings)
    whole, wrecked = spread(lambda _: 0, seed=4)  # it drops squarely onto the pad
    landed, standing = spread(partial(heuristic, gym.make("LunarLander-v3")), seed=1)
    assert wrecked > 1.5 * whole and standing == pytest.approx(landed, abs=3)


def play_alone(environment, config, policy, steps):
    buffer, rng = EpisodeBuffer(environment.spaces, config.buffer_settings), np.random.default_rng(0)
    Rollout(LocalVectorEnv(environment, 1, config.max_episode_steps), buffer, rng).collect(policy, steps)
    return list(map(ClipRequest.of, buffer.recent_windows(12, rng)))


@pytest.mark.parametrize(("falls", "rate"), [(False, 20), (True, 20), (False, 100)])
def test_a_live_film_is_of_the_clip_that_was_chosen_at_real_speed(tmp_path, falls, rate):
    plan, environment = set_up(partial(Rig, tmp_path / "device", falls), envs=1, steps_per_second=rate, clip_steps=30)
    with open_camera(replace(environment, exclusive=True), plan.config.camera_settings) as (only, camera):
        for take in play_alone(only, plan.config, start(Slider)[0].policy, 120)[:4]:
            segment, film = camera.film_clip(take, None)
            frames, seconds = decode(film)
            assert segment is take.segment and seconds == pytest.approx(30 / rate)
            assert (frames[-1].std() > 5) == falls, "an ending is marked"


def test_live_footage_is_bounded_and_a_clip_that_made_way_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(footage, "MAX_BYTES", 200_000)
    plan, environment = set_up(partial(Rig, tmp_path / "device"), envs=1)
    with open_camera(replace(environment, exclusive=True), plan.config.camera_settings) as (only, camera):
        takes = play_alone(only, plan.config, start(Slider)[0].policy, 400)
        assert 150_000 < camera._footage.size <= 200_000
        filmed = [camera.film_clip(take, None) for take in takes]
    assert any(segment is not take.segment for take, (segment, _) in zip(takes, filmed, strict=True))
    for segment, film in filmed:
        assert np.allclose(decode(film)[0].mean((1, 2, 3)), 128 + 100 * segment.observations[1:, 0], atol=5)
