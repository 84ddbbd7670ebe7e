"""Environments that are hard to film, and a stand-in for the person who watches them."""

import io
import time
from pathlib import Path

import av
import gymnasium as gym
import numpy as np
from filelock import FileLock
from gymnasium import spaces
from toys import Slider

import rather
from rather.feedback.answers import ANSWER
from rather.feedback.store import Store

BRIEF = {"labels": 3, "steps": 400, "clip_steps": 10}
SERVED = {"port": 0, "no_browser": True, "quiet": True}


class Redrawn(Slider):
    """Its picture goes through a function."""

    def __init__(self, redraw):
        super().__init__()
        self.redraw = redraw

    def render(self):
        return self.redraw(super().render())


class Stuck(Slider):
    """From its nth step on it never finishes drawing. It leaves the file `sign` when that begins."""

    def __init__(self, step=0, sign=None):
        super().__init__()
        self.stuck_at, self.sign = step, sign

    def render(self):
        if self.time >= self.stuck_at:
            if self.sign:
                Path(self.sign).touch()
            time.sleep(600)
        return super().render()


class Rig(Slider):
    """Holds a device that has one owner at a time, and never plays the same way twice."""

    def __init__(self, device, falls=False):
        super().__init__(repeatable=False, falls=falls)
        self.lock = FileLock(device, blocking=False)
        self.lock.acquire()

    def close(self):
        self.lock.release()


class Turnstile(Slider):
    """Allows one of its two actions at a time, and starts anywhere. It is dark until it has moved."""

    action_space = spaces.Discrete(2)

    def __init__(self):
        super().__init__(repeatable=False)

    def reset(self, **options):
        self.open = np.random.default_rng().integers(2)
        return super().reset(**options)

    def action_masks(self):
        return np.arange(2) == self.open

    def step(self, action):
        assert action == self.open
        self.open, self.time = np.random.default_rng().integers(2), self.time + 1
        return self.np_random.uniform(-1, 1, 1).astype(np.float32), 0, False, self.time >= 40, {}

    def render(self):
        return np.full((8, 8, 3), self.time > 2, np.uint8)


def told(words):
    """A slider with a mission."""
    space = spaces.Dict(at=Slider.observation_space, mission=spaces.Text(5000, min_length=0))
    return gym.wrappers.TransformObservation(Slider(), lambda at: {"at": at, "mission": words}, space)


def decode(film):
    """Its frames, and its length in seconds."""
    with av.open(io.BytesIO(film)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        assert stream.width % 2 == stream.height % 2 == 0
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(stream)]
        return np.array(frames), container.duration / 1e6


def rating(folder, rater="owner", seconds=120):
    """A callback that answers queries, withdraws those with no films as the page does, and ends a hang."""
    deadline = time.monotonic() + seconds

    def answer(progress, policy):
        assert time.monotonic() < deadline, "the run hangs"
        with Store(folder / "labels.db") as store:
            store.roster.add(rater)
            for query in store.leases.take(rater, int(store.label_count() < progress.total_labels), 60):
                if all((folder / "films" / f"{item}.mp4").exists() for item in store.query(query).items):
                    store.record(
                        f"key-{query}", query, rater, ANSWER.validate_python({"kind": "choice", "best": query % 2})
                    )
                else:
                    store.withdraw(query)

    return answer


def teach(env, folder, rater="owner", **settings):
    return rather.teach(env, out=folder, callback=rating(folder, rater), **BRIEF | SERVED | settings)
