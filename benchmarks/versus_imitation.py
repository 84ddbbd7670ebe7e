"""Time to a first return of -200 on Pendulum, beside imitation 1.0.1, start-up included.

imitation needs an older Gymnasium, so it is installed in .venv-imitation. Each run has one core.
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
PEER = HERE.parent / ".venv-imitation"
SEEDS = range(6)


def race(library, labels, seed):
    python = PEER / "bin/python" if library == "imitation" else sys.executable
    words = [python, HERE / "race_runner.py", library, labels, seed, time.time()]
    one_core = os.environ | {"OMP_NUM_THREADS": "1"}
    finished = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=one_core)
    if finished.returncode:
        sys.exit(finished.stderr)
    return json.loads(finished.stdout.splitlines()[-1])


if __name__ == "__main__":
    if not PEER.exists():
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
        subprocess.run([PEER / "bin/pip", "install", "torch==2.13.0", "imitation==1.0.1"], check=True)
    medians = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for case in (("rather", 30), ("imitation", 200), ("imitation", 30)):
            results = list(pool.map(race, *zip(*((*case, seed) for seed in SEEDS), strict=True)))
            medians[case] = median(result["first"] for result in results)
            print(f"{case[0]}, {case[1]} labels: median first -200 after {medians[case]:.1f} s")
            for name in results[0]:
                print(f"  {name}: {[round(result[name], 1) for result in results]}", flush=True)
    print(f"Rather is {medians['imitation', 200] / medians['rather', 30]:.1f} times sooner")
