"""Returns with default settings, for every seed, beside the baselines and the control."""

from harness import mean_return, over_seeds


def prefers_falling(clip):
    return -len(clip.actions)


CASES = [
    ("Pendulum-v1", 10, {"teacher": "oracle", "labels": 30}),
    ("Pendulum-v1", 10, {"teacher": "mistake", "labels": 60}),
    ("Pendulum-v1", 10, {"teacher": "shuffled", "labels": 30}),
    ("Pendulum-v1", 10, {"true_reward": True}),
    ("CartPole-v1", 5, {"teacher": "oracle", "labels": 100}),
    ("CartPole-v1", 5, {"teacher": prefers_falling, "labels": 100}),
    ("CartPole-v1", 5, {"teacher": "shuffled", "labels": 100}),
    ("CartPole-v1", 5, {"true_reward": True, "steps": 200_000}),
]

if __name__ == "__main__":
    for env, seeds, settings in CASES:
        described = ", ".join(f"{key} {getattr(value, '__name__', value)}" for key, value in settings.items())
        print(f"{env}, {described}: {over_seeds(mean_return, range(seeds), env, **settings)}", flush=True)
