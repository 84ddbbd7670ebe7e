"""What the examples share: their command line, and a view of a planar robot for judging and measuring it."""

import argparse
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

import rather

EPISODES = 10
FLOOR = 0  # its number among a model's geoms


class PlanarRobot(gym.Wrapper):
    """Holds each action for `hold` steps, and tells in `info` what a viewer sees. No net is given `info`.

    The pitch grows with every turn, so the observation has its sine in its place, and its cosine after the rest. Last
    comes whether each part has touched the floor, which a reward model could hardly tell from the joints' angles.
    Speeds are not clipped: the stock Hopper's stop at 10, so it cannot tell how fast it spins in a flip.
    """

    def __init__(self, env, hold=1):
        super().__init__(env)
        self._hold, model = hold, env.unwrapped.model
        self._parts = [model.geom(number).name for number in range(model.ngeom)]
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (env.observation_space.shape[0] + model.ngeom,), float)

    def reset(self, **options):
        _, info = self.env.reset(**options)
        return self.observation(), info

    def step(self, action):
        data, total, touching = self.unwrapped.data, 0, set()
        for _ in range(self._hold):
            _, reward, terminated, truncated, _ = self.env.step(action)
            total += reward
            touching |= {self._parts[part] for floor, part in data.contact.geom.tolist() if floor == FLOOR}
            if terminated or truncated:
                break
        seen = {"time": data.time, "position": data.qpos[0], "pitch": data.qpos[2], "touching": sorted(touching)}
        return self.observation(touching), total, terminated, truncated, seen

    def observation(self, touching=()):
        data, felt = self.unwrapped.data, [part in touching for part in self._parts[FLOOR + 1 :]]
        _, height, pitch, *joints = data.qpos
        return np.array([height, np.sin(pitch), *joints, *data.qvel, np.cos(pitch), *felt])


def play(policy, env, seed):
    """Each step's `info`."""
    (observation, _), over = env.reset(seed=seed), False
    while not over:
        observation, _, fell, timed_out, info = env.step(policy(observation))
        over = fell or timed_out
        yield info


def measured(run, make_env, measure):
    policy, env = rather.load_policy(run), make_env()
    episodes = [measure(list(play(policy, env, seed))) for seed in range(EPISODES)]
    return {name: round(float(np.mean([each[name] for each in episodes])), 2) for name in episodes[0]}


def taught(env, judge, **settings):
    parser = argparse.ArgumentParser(description=settings["ask"])
    parser.add_argument("--scripted", action="store_true", help="let the script judge")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="the run folder, which is resumed if it exists")
    options = parser.parse_args()
    teacher = judge if options.scripted else "human"
    out = options.out or Path("runs", f"{Path(parser.prog).stem}{'-scripted' * options.scripted}-seed{options.seed}")
    try:
        if (out / "config.json").exists():
            return rather.resume(out, env=env, teacher=teacher)
        return rather.teach(env, teacher=teacher, seed=options.seed, out=out, **settings)
    except KeyboardInterrupt:
        sys.exit("Or run this script again, with the same options.")
    except rather.RatherError as error:
        sys.exit(str(error))


def main(make_env, judge, measure, trial=None, **settings):
    """`trial` makes the environment that it is measured and filmed in, if that is not the one it is taught in."""
    run, trial = taught(make_env, judge, **settings), trial or make_env
    print(f"Means over {EPISODES} episodes: {measured(run, trial, measure)}")
    print(run.film(run.path / "behaviour.mp4", seconds=6, env=trial))
