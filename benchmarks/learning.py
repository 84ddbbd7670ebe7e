"""Returns for every seed, beside the controls, and how often the exploitation warning fires.

Name environments as arguments to run only those.
"""

import sys

from harness import over_seeds

from rather.runs.metrics import read_metrics


def prefers_falling(clip):
    return -len(clip.actions)


CASES = [
    ("Pendulum-v1", 10, {"teacher": "oracle", "labels": 15}),
    ("Pendulum-v1", 10, {"teacher": "crowd", "labels": 150}),
    ("Pendulum-v1", 5, {"teacher": "shuffled", "labels": 30}),
    ("CartPole-v1", 5, {"teacher": "oracle", "labels": 100}),
    ("CartPole-v1", 5, {"teacher": prefers_falling, "labels": 100}),
    ("CartPole-v1", 5, {"teacher": "shuffled", "labels": 100}),
    # Built to be exploited: every label is about the untrained policy.
    ("overshoot:make_overshoot", 10, {"teacher": "oracle", "labels": 30, "schedule": {"first_share": 1}}),
]


def measure(run):
    warned = any(row.get("reward/exploited") for row in read_metrics(run.path))
    return round(run.evaluate(50, env=run.config.env).mean_return), warned


if __name__ == "__main__":
    for env, seeds, settings in CASES:
        if sys.argv[1:] and env not in sys.argv[1:]:
            continue
        returns, warned = zip(*over_seeds(measure, range(seeds), env, **settings), strict=True)
        described = ", ".join(f"{key} {getattr(value, '__name__', value)}" for key, value in settings.items())
        print(f"{env}, {described}: {list(returns)}; warned in {sum(warned)} of {seeds}", flush=True)
