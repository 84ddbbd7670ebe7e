"""The time of an update with hand-written gradients, as a share of its time with autograd."""

import time
from statistics import median

import numpy as np

from rather.control.config.config import Config
from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.rollout import Rollout
from rather.control.learners import LEARNERS
from rather.control.nets.tensors import computing

ENV, WIDTHS, SECONDS = "Pendulum-v1", (64, 256), 2


def timer(name, width, fast):
    """A function that gives the CPU time of one more update, on the same rollout."""
    table = {key: [width, width] for key in ("hidden", "critic_hidden") if key in type(LEARNERS[name]).model_fields}
    config = Config.parse({"env": ENV, "true_reward": True, "learner": name, name: table | {"fast_gradients": fast}})
    environment, rng = config.training_environment(ENV), np.random.default_rng(0)
    config = config.adapted_to(environment)
    learner = config.make_learner(config.task(environment.spaces, rng))
    rollout = Rollout(
        config.open_vector_env(environment), EpisodeBuffer(environment.spaces, config.buffer_settings), rng
    )
    learner.observe(*rollout.collect(learner.policy, learner.horizon))

    def update():
        start = time.process_time()
        learner.update(0, 1)
        return time.process_time() - start

    return update


def ratio(name, width):
    """The two take turns, so that other load falls on both."""
    fast, autograd, times = timer(name, width, True), timer(name, width, False), []
    while len(times) < 3 or np.sum(times) < SECONDS:
        times.append((fast(), autograd()))
    return median(ours / theirs for ours, theirs in times)


if __name__ == "__main__":
    with computing():
        for name in (name for name, table in LEARNERS.items() if hasattr(table, "fast_gradients")):
            print(f"{name:10}", *(f"width {width}: {ratio(name, width):.2f} " for width in WIDTHS), flush=True)
