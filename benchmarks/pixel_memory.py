"""Peak memory of a Pong run as its 5,500 labels come in. It trains little, since that changes no size."""

import resource
import tempfile

import rather

LABELS = 5500
BRIEF = {"steps": 36_000, "schedule": {"first_share": 0.6, "rounds": 2}, "ppo": {"epochs": 1}}
BRIEF |= {"reward": {"first_epochs": 0}}
WHOLE = {"size": 84, "stack": 4}  # as the other games are seen
PEAKS = {}


def note(progress, policy):
    PEAKS[progress.labels] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        settings = {"labels": LABELS, "screen": WHOLE, "threads": 1, **BRIEF}
        rather.teach("ALE/Pong-v5", teacher="oracle", out=out, quiet=True, callback=note, **settings)
    for labels, peak in PEAKS.items():
        print(f"{labels:,} labels: {peak:.2f} GB")
