"""What ten times the steps, or ten times the labels, costs in time and memory on Pendulum, start-up included."""

import tempfile
import time
from pathlib import Path

import psutil
from harness import RATHER

SMALL_BUFFER = "sac.buffer_megabytes = 2"  # which the short run fills. The default takes six million steps
BASE = {"steps": 60_000, "labels": 300}


def cost(steps, labels):
    """Seconds, and megabytes at the peak."""
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "settings.toml")
        config.write_text(SMALL_BUFFER)
        options = {"teacher": "oracle", "steps": steps, "labels": labels, "config": config, "out": Path(scratch, "run")}
        words = [*RATHER, "teach", "Pendulum-v1", "--quiet", *(f"--{key}={value}" for key, value in options.items())]
        began, peak, process = time.perf_counter(), 0, psutil.Popen(words)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        if process.returncode:
            raise SystemExit(f"rather exited with {process.returncode}")
        return time.perf_counter() - began, peak / 2**20


if __name__ == "__main__":
    seconds, megabytes = cost(**BASE)
    print(f"{BASE}: {seconds:.0f} s, {megabytes:.0f} MB", flush=True)
    for name, value in BASE.items():
        longer, larger = cost(**BASE | {name: 10 * value})
        print(f"Ten times the {name}: {longer:.0f} s, {longer / seconds:.1f} times, and {larger:.0f} MB", flush=True)
