"""How well a reward that was taught on recordings scores episodes that it has not seen.

python benchmarks/recorded_rewards.py door PATH      # D4RL's door/human-v2, as a Minari data set
python benchmarks/recorded_rewards.py videos [ENCODER ...]
python benchmarks/recorded_rewards.py scaling
"""

import csv
import sys
import tempfile
import time
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
from PIL import Image

import rather
from rather.control.config.recordings import ENCODER
from rather.control.recordings.library import Library
from rather.control.recordings.readers import open_recordings
from rather.control.video.encoding import VideoEncoder
from rather.control.video.pictures import Frame

SEEDS = range(3)
TAUGHT, HELD_OUT, LENGTH, CLIP = 30, 10, 100, 30  # Pendulum's episodes, and their steps


def step_rewards(run, recordings):
    found = {}
    with (rather.score(run, recordings, quiet=True).path / "steps.csv").open() as file:
        for row in csv.DictReader(file):
            found.setdefault(row["episode"], []).append(float(row["reward"]))
    return found


def clip_means(episodes, length):
    return np.concatenate([np.convolve(each, np.ones(length) / length, "valid")[:: length // 3] for each in episodes])


def door(folder, path):
    """Each fifth of the episodes is held out in turn. The judge is the recorded reward."""
    episodes = list(open_recordings(path).each(lambda each: each))
    for fold in range(5):
        for n, each in enumerate(episodes):
            (part := folder / f"{fold}-{'held' if n % 5 == fold else 'taught'}").mkdir(exist_ok=True)
            np.savez(part / f"{n:02}.npz", observations=each.observations, actions=each.actions, rewards=each.rewards)
        settings = {"teacher": "fallible", "labels": 60, "steps_per_second": 100, "seed": fold, "quiet": True}
        run = rather.teach(recordings=folder / f"{fold}-taught", out=folder / f"run-{fold}", **settings)
        sides = list(step_rewards(run, folder / f"{fold}-held").values()), [each.rewards for each in episodes[fold::5]]
        steps, clips = (np.corrcoef(*map(f, sides))[0, 1] for f in (np.concatenate, lambda e: clip_means(e, 150)))
        print(f"fold {fold}: correlation {clips:.3f} over clips, and {steps:.3f} over steps", flush=True)


def swing(seed):
    """Pictures and rewards of a controller that swings up, and acts at random for a share of its steps."""
    env, rng, pictures, rewards = gym.make("Pendulum-v1", render_mode="rgb_array"), np.random.default_rng(seed), [], []
    (cos, sin, speed), share = env.reset(seed=seed)[0], rng.random()
    for _ in range(LENGTH):
        pictures.append(np.asarray(Image.fromarray(env.render()).reduce(2)))
        torque = -10 * sin - 2 * speed if cos > 0.85 else -2 * np.sign(speed * (speed**2 / 30 + cos - 1))
        (cos, sin, speed), reward, *_ = env.step([rng.uniform(-2, 2) if rng.random() < share else torque])
        rewards.append(reward)
    return pictures, np.array(rewards)


def videos(folder, *encoders):
    played = {f"{seed:02}.mp4": swing(seed) for seed in range(TAUGHT + HELD_OUT)}
    for n, (name, (pictures, _)) in enumerate(played.items()):
        (part := folder / ("taught" if n < TAUGHT else "held")).mkdir(exist_ok=True)
        film = VideoEncoder(20)
        for picture in pictures:
            film.add(Frame(picture))
        (part / name).write_bytes(film.finish())
    held = list(played.values())[TAUGHT:]

    def judge(clip):
        return sum(played[each["episode"]][1][each["step"]] for each in clip.info)

    for encoder in encoders or [ENCODER]:
        shares = []
        for seed in SEEDS:
            settings = {"labels": 100, "seed": seed, "out": tempfile.mkdtemp(dir=folder), "quiet": True}
            settings |= {"teacher": judge, "raters": "fallible", "encoder": encoder}
            found = step_rewards(rather.teach(recordings=folder / "taught", **settings), folder / "held").values()
            clips = zip(clip_means(found, CLIP), clip_means([rewards for _, rewards in held], CLIP), strict=True)
            shares.append(np.mean([(a[0] > b[0]) == (a[1] > b[1]) for a, b in combinations(clips, 2)]))
            print(f"{encoder}: held-out pairs right {', '.join(f'{each:.1%}' for each in shares)}", flush=True)


def indexed(path):
    began = time.process_time()
    with Library(open_recordings(path), 30) as library:
        return library.steps, time.process_time() - began, psutil.Process().memory_info().rss


def scaling(folder):
    """Each size is indexed in a process of its own, from one compressed file of episodes of 1,000 steps."""
    found = []
    for count in (200, 2000):
        rows = np.random.default_rng(0).random((1000, 23), np.float32).round(2)
        rows, ends = np.tile(rows, (count, 1)), np.arange(1000 * count) % 1000 == 999
        np.savez_compressed(folder / "all.npz", observations=rows[:, :17], actions=rows[:, 17:], timeouts=ends)
        with get_context("spawn").Pool(1) as pool:
            found.append(pool.apply(indexed, [folder / "all.npz"]))
        print("{:,} steps: {:.2f} s, and {:.0f} MB".format(*found[-1][:2], found[-1][2] / 2**20), flush=True)
    print("Ratios: {:.0f} of steps, {:.1f} of time and {:.2f} of memory".format(*np.divide(*found[::-1])))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"door": door, "videos": videos, "scaling": scaling}[sys.argv[1]](Path(scratch), *sys.argv[2:])
