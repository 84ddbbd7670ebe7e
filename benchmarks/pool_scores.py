"""Scores robots' policies in Gymnasium and in EnvPool, whichever they trained in. Name the run folders."""

import sys

import numpy as np

import rather
from rather.control.envs.suites.base import PoolTask
from rather.control.envs.vector.envpool import EnvPoolVectorEnv

EPISODES = 50


def pooled(run):
    config, policy = run.config, rather.load_policy(run)
    copies = EnvPoolVectorEnv(PoolTask(task_id=config.env), EPISODES, config.max_episode_steps, 10**6, config.threads)
    seen = np.array([copies.reset(copy, seed=0) for copy in range(EPISODES)])
    returns, going = np.zeros(EPISODES), np.ones(EPISODES, bool)
    while going.any():
        seen, rewards, terminated, truncated, _ = copies.step(policy(seen))
        returns += going * rewards
        going &= ~(terminated | truncated)
    return returns


if __name__ == "__main__":
    for run in map(rather.Run, sys.argv[1:]):
        scores = {"Gymnasium": run.evaluate(EPISODES).returns, "EnvPool": pooled(run)}
        means = (f"{name} {np.mean(each):,.1f} ± {np.std(each) / EPISODES**0.5:.1f}" for name, each in scores.items())
        print(run.config.env, *means, sep="\t", flush=True)
