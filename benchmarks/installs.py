"""Installs a wheel, and then the repository by git URL, outside the checkout, and runs the main job in each."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Served, chromium
from real_path import answer, open_page

ROOT = Path(__file__).resolve().parents[1]


def run(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        run(sys.executable, "-m", "build", "--outdir", scratch, ROOT)
        for name, source in (("wheel", next(Path(scratch).glob("*.whl"))), ("git", f"git+{ROOT.as_uri()}")):
            home = Path(scratch, name)
            run(sys.executable, "-m", "venv", home)
            run(home / "bin/pip", "install", "--constraint", ROOT / "constraints.txt", source)
            with Served(
                "teach", "Pendulum-v1", "--labels", 30, "--out", "run", command=[home / "bin/rather"], cwd=home
            ) as served:
                page = open_page(browser, served.url)
                answer(page, 30, pace=0)
                page.close()  # the command serves for as long as a page is open
                code = served.process.wait()
            score = json.loads(run(home / "bin/rather", "eval", home / "run", "--json"))["mean_return"]
            print(f"{name}: 30 answers in the page, exit code {code}, return {score:.0f}", flush=True)
