"""What the examples share: their command line, and a look at a planar robot that its judge never has."""

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np

import rather

EPISODES = 10


class Frame(NamedTuple):
    time: float
    position: float
    pitch: float  # in radians, forwards, counting whole turns
    touching: set[str]  # the parts on the floor


def with_wrapped_pitch(env):
    """The pitch grows with every turn, so it is replaced by its sine, and its cosine is added at the end."""
    space = gym.spaces.Box(-np.inf, np.inf, (env.observation_space.shape[0] + 1,), float)
    return gym.wrappers.TransformObservation(env, lambda o: np.r_[o[0], np.sin(o[1]), o[2:], np.cos(o[1])], space)


def play(policy, env, seed):
    (observation, _), over, robot = env.reset(seed=seed), False, env.unwrapped
    while not over:
        observation, _, fell, timed_out, _ = env.step(policy(observation))
        over = fell or timed_out
        pairs = [{robot.model.geom(geom).name for geom in pair} for pair in robot.data.contact.geom]
        touching = {name for pair in pairs if "floor" in pair for name in pair} - {"floor"}
        yield Frame(robot.data.time, robot.data.qpos[0], robot.data.qpos[2], touching)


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


def main(make_env, judge, measure, **settings):
    run = taught(make_env, judge, **settings)
    print(f"Means over {EPISODES} episodes: {measured(run, make_env, measure)}")
    print(run.film(run.path / "behaviour.mp4", seconds=6))
