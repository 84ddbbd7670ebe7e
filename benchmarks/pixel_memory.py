"""Peak memory of a Pong run whose 5,500 labels all come at once, and are all in one fit."""

import resource
import tempfile
from contextlib import suppress

import rather

ENOUGH = 32_000  # steps, by which as many frames are kept as ever will be
SETTINGS = {
    "labels": 5500,
    "screen": {"size": 84, "stack": 4},  # as the other games are seen
    "schedule": {"first_share": 1},
    "reward": {"first_epochs": 1, "points": 1},  # it trains little, to save time
    "threads": 1,
}


def stop(progress, policy):
    if progress.steps >= ENOUGH:
        raise KeyboardInterrupt


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out, suppress(KeyboardInterrupt):
        rather.teach("ALE/Pong-v5", teacher="oracle", out=out, quiet=True, callback=stop, **SETTINGS)
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
