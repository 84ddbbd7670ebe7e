"""The time and the peak memory of `rather text convert`, on some rows and on ten times as many."""

import csv
import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness import RATHER

ROWS = 10_000


def write(path, count):
    rows = ({"prompt": f"Question {n}? " * 30, "chosen": "Yes. " * 50, "rejected": "No. " * 50} for n in range(count))
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            table = csv.DictWriter(file, ["prompt", "chosen", "rejected"])
            table.writeheader()
            table.writerows(rows)
        elif path.suffix == ".json":
            file.writelines(",["[not n] + json.dumps(row) for n, row in enumerate(rows))
            file.write("]")
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("rows.jsonl", "rows.json", "rows.csv"):
            for count in (ROWS, 10 * ROWS):
                write(path := Path(scratch, name), count)
                process = subprocess.Popen([*RATHER, "text", "convert", path], stdout=subprocess.DEVNULL)
                usage = os.wait4(process.pid, 0)[2]
                print(f"{name}, {count:,}: {usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB")
