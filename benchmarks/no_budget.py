"""Runs that have no budget, and how often a run's account of itself is right.

`no_budget.py FOLDER [stopping] [account]`. Results stay in the folder, so it can be stopped and run again.
"""

import json
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import mean

import gymnasium as gym

import rather
from rather.control.diagnostics.evaluation import evaluate, random_policy

EPISODES = 50
UNBUDGETED = {"Pendulum-v1": range(40, 50), "LunarLander-v3": range(3), "Reacher-v5": range(3), "Hopper-v5": range(3)}
SOLVED = {"Pendulum-v1": -137, "CartPole-v1": 500, "LunarLander-v3": 200, "Reacher-v5": -4}
DOUBTFUL = [  # environment, teacher, labels, seeds
    ("Pendulum-v1", "shuffled", 30, 10),
    ("Pendulum-v1", "crowd", 50, 5),
    ("Pendulum-v1", "crowd", 150, 3),
    ("Pendulum-v1", "oracle", 15, 10),
    ("CartPole-v1", "crowd", 50, 5),
    ("LunarLander-v3", "oracle", 30, 6),
    ("Reacher-v5", "shuffled", 30, 4),
]
FAILED, HEALTHY = 0.05, 0.7  # normalised scores


def teach(folder, job):
    env, teacher, labels, seed = job
    path = folder / "-".join(map(str, job))
    if not (result := path.with_suffix(".json")).exists():
        shutil.rmtree(path, ignore_errors=True)
        run = rather.teach(env, teacher=teacher, labels=labels, seed=seed, threads=1, out=path, quiet=True)
        status = run.status()
        with closing(run.make_env()) as stock:
            steps = {status["kept"], status["steps"]}
            scores = {step: evaluate(rather.load_policy(f"{path}@{step}"), stock, EPISODES, 0) for step in steps}
        found = {"kept": scores[status["kept"]].mean_return, "last": scores[status["steps"]].mean_return}
        result.write_text(json.dumps(status | found | {"job": job}))
        shutil.rmtree(path)
    return json.loads(result.read_text())


@cache
def at_random(env):
    with closing(gym.make(env)) as stock:
        return evaluate(random_policy(stock), stock, EPISODES, 0).mean_return


def normalised(score, env, top):
    return (score - at_random(env)) / (top - at_random(env))


def listed(runs, field):
    return ", ".join(f"{run[field]:,.{int(abs(run[field]) < 20)}f}" for run in runs)


def stopping(run_all):
    for env, seeds in UNBUDGETED.items():
        runs = run_all([(env, "oracle", None, seed) for seed in seeds])
        print(f"{env}, no budget: {listed(runs, 'kept')}; answers {listed(runs, 'labels')}")


def account(run_all):
    every = []
    for env, teacher, labels, seeds in DOUBTFUL:
        runs = run_all([(env, teacher, labels, seed) for seed in range(seeds)])
        verdicts = [run["account"]["better"] for run in runs]
        print(f"{env}, {teacher}, {labels}: {listed(runs, 'kept')}; last {listed(runs, 'last')}; {verdicts}")
        for run, verdict in zip(runs, verdicts, strict=True):
            every.append((*(normalised(run[each], env, SOLVED[env]) for each in ("kept", "last")), verdict))
    for name, low, high in (("Failed", -1e9, FAILED), ("Between", FAILED, HEALTHY), ("Healthy", HEALTHY, 1e9)):
        verdicts = [verdict for kept, _, verdict in every if low < kept <= high]
        print(f"{name}: {len(verdicts)} runs,", {each: verdicts.count(each) for each in ("yes", "unclear", "no")})
    kept, last, _ = zip(*every, strict=True)
    print(f"Mean normalised score: {mean(kept):.3f} kept, {mean(last):.3f} last")


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for name in sys.argv[2:] or ["stopping", "account"]:
            part = {"stopping": stopping, "account": account}[name]
            part(lambda jobs: list(pool.map(partial(teach, folder), jobs)))
            sys.stdout.flush()
