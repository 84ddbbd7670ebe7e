import io
import os
import threading
from functools import partial

import av
import numpy as np
import psutil
import pytest
from toys import Counter, Slider, set_up, start

from rather.control.filming.base import Take
from rather.control.filming.replay import Replayer
from rather.control.filming.studio import Studio
from rather.errors import RatherError


def prepare(env, count=5):
    plan, environment = set_up(env, envs=1)
    learner, rollout = start(env, envs=1)
    rollout.collect(learner.policy, 200)
    windows = rollout.experience.recent_windows(count, np.random.default_rng(0))
    return (environment, plan.config), learner.policy, list(map(Take.of, windows))


def decode(film):
    with av.open(io.BytesIO(film)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        assert stream.width % 2 == stream.height % 2 == 0
        return np.array(
            [frame.to_ndarray(format="rgb24") for frame in container.decode(stream)]
        ), container.duration / 1e6


@pytest.mark.parametrize(("repeatable", "knows_policy"), [(True, True), (False, True), (False, False)])
def test_a_film_shows_the_very_steps_that_are_stored(repeatable, knows_policy):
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
    film = Replayer(environment, plan.config).film_agent(start("Pendulum-v1")[0].policy, seconds=1)
    assert decode(film)[1] == pytest.approx(1)


def test_hopper_is_filmed_with_no_display_at_real_speed(opengl, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)
    setup, policy, takes = prepare("Hopper-v5")
    with Studio(*setup) as studio:
        segment, film = studio.film_clip(takes[0], policy)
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
    with Studio(*setup) as studio:
        sizes = []
        for take in takes:
            studio.film_clip(take, policy)
            sizes.append(psutil.Process(studio._process.pid).memory_info().rss)
    assert max(sizes[400:]) - max(sizes[:200]) < 30e6


@pytest.mark.parametrize(("teacher", "advice"), [("human", "simulated --teacher"), ("oracle", r'"rgb_array"\.$')])
def test_an_environment_with_no_renderer_is_explained(teacher, advice):
    plan, environment = set_up(Counter, teacher=teacher)
    with pytest.raises(RatherError, match=f"cannot be filmed.*{advice}"), Studio(environment, plan.config):
        pass


def test_a_factory_that_cannot_travel_is_explained():
    lock = threading.Lock()
    with pytest.raises(RatherError, match="cannot be sent"):
        Studio(*prepare(lambda: lock and Slider())[0])


def test_the_camera_ends_with_its_parents_pipe():
    with Studio(*prepare(Slider)[0]) as studio:
        os.dup2(os.open(os.devnull, os.O_WRONLY), studio._process.stdin.fileno())
        assert studio._process.wait(10) == 0
