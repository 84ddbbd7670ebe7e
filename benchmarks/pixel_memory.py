"""Peak memory of a Pong run as its 5,500 labels come in. It trains little, since that changes no size."""

import resource
import tempfile

import rather

LABELS = 5500


def report(progress, policy):
    print(f"{progress.labels:,} labels, {progress.steps:,} steps: {resource.getrusage(0).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    brief = {"steps": 100_000, "schedule": {"rounds": 8}, "reward": {"epochs": 0, "first_epochs": 0}}
    with tempfile.TemporaryDirectory() as out:
        rather.teach("ALE/Pong-v5", teacher="oracle", labels=LABELS, out=out, quiet=True, callback=report, **brief)
