"""Five scripted demonstrations and 100 fallible answers, beside each alone, by success in 50 episodes.

    python benchmarks/demonstrations.py maze|door [SEED ...]

Meta-World needs a virtual environment of its own. Answers go by each environment's dense reward.
"""

import sys
import tempfile
from copy import deepcopy
from pathlib import Path

import gymnasium as gym
import numpy as np

import rather

U = [[1, 1, 1, 1, 1], [1, "g", 0, 0, 1], [1, 1, 1, 0, 1], [1, "r", 0, 0, 1], [1, 1, 1, 1, 1]]  # from end to end


def round_the_wall(seen):
    (x, y), speed = seen["observation"][:2], seen["observation"][2:]
    target = seen["desired_goal"] if y > 0.6 else (1, 1) if x > 0.6 else (1, -1)
    return (10 * (np.array(target) - (x, y)) - speed).clip(-1, 1)


def metaworld_script():
    from metaworld.policies import SawyerDoorOpenV3Policy

    return SawyerDoorOpenV3Policy().get_action


TASKS = {
    "maze": ("gymnasium_robotics:PointMaze_UMazeDense-v3", {"maze_map": U}, lambda: round_the_wall),
    "door": ("metaworld:Meta-World/MT1", {"env_name": "door-open-v3"}, metaworld_script),
}


def record(folder, env, kwargs, act, seed):
    """As a Minari data set, with a shaky hand."""
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    env, rng = gym.make(env, **kwargs), np.random.default_rng(seed)
    storage = MinariStorage.new(folder / "data", env.observation_space, env.action_space)
    for _ in range(5):
        seen, steps, over = [env.reset(seed=int(rng.integers(10**6, 10**7)))[0]], [], False
        while not over:
            action = (
                (act(deepcopy(seen[-1])).clip(-1, 1) + rng.normal(0, 0.2, env.action_space.shape))
                .clip(-1, 1)
                .astype("f4")
            )
            observation, _, terminated, truncated, _ = env.step(action)
            seen, steps, over = (
                [*seen, observation],
                [*steps, (action, 0, terminated, truncated)],
                terminated or truncated,
            )
        seen = {key: np.array([each[key] for each in seen]) for key in seen[0]} if isinstance(seen[0], dict) else seen
        columns = dict(
            zip(
                ("actions", "rewards", "terminations", "truncations"),
                map(np.array, zip(*steps, strict=True)),
                strict=True,
            )
        )
        storage.update_episodes(
            [EpisodeBuffer(observations=seen if isinstance(seen, dict) else np.array(seen), **columns)]
        )
    return folder


def measure(task, seed):
    env, kwargs, script = TASKS[task]
    settings = {
        "env_kwargs": kwargs,
        "teacher": "fallible",
        "labels": 100,
        "steps": 100_000,
        "seed": seed,
        "quiet": True,
    }
    with tempfile.TemporaryDirectory() as scratch:
        demos = record(Path(scratch), env, kwargs, script(), seed)
        run = rather.teach(env, demos=demos, out=demos / "both", **settings)
        found = {"both": run.evaluate(), "cloning alone": run.evaluate(snapshot=run.status()["snapshots"][0])}
        found["answers alone"] = rather.teach(env, out=demos / "answers", **settings).evaluate()
    print(
        task,
        seed,
        *(f"{name} {each.success_rate:.0%} ({each.mean_return:.0f})" for name, each in found.items()),
        sep=", ",
        flush=True,
    )


if __name__ == "__main__":
    for seed in map(int, sys.argv[2:] or range(3)):
        measure(sys.argv[1], seed)
