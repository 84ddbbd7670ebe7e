"""A study on a two-node Ray cluster on loopback: its numbers against local ones, and its speed on 1 and 2 workers."""

import json
import os
import secrets
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from harness import RATHER, until

# Keeps Ray on loopback, and silent. It reads these when it is first imported.
os.environ |= {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # or it reports that its reports are off
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # so that none is written to the user's home
}

STUDY = 'seeds = 8\nbase = { env = "Pendulum-v1", teacher = "oracle", steps = 40_000 }'


@contextmanager
def cluster(nodes):
    """Nodes of one core each, with a raylet and an object store of their own. Yields it and its last node."""
    from ray.cluster_utils import Cluster

    started, options = Cluster(), {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False}
    with tempfile.TemporaryDirectory() as home:
        # Without this file the head asks cloud metadata servers where it is, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        try:
            with patch.dict(os.environ, HOME=home):
                last = [started.add_node(**options) for _ in range(nodes)][-1]
            yield started, last
        finally:
            started.shutdown()


def run_study(file, out, *options, midway=None):
    """Seconds taken, and each run's score, diagnostics and policy."""
    began = time.monotonic()
    with subprocess.Popen(
        [*RATHER, "study", file, "--out", out, "--quiet", *options], stdout=subprocess.DEVNULL
    ) as driver:
        if midway:
            until(lambda: list(out.glob("runs/*/result.json")) or driver.poll() is not None, 300)
            midway()
    assert driver.returncode == 0
    numbers = {}
    for run in out.glob("runs/*"):
        result = json.loads((run / "result.json").read_text())
        numbers[run.name] = result["score"], result["diagnostics"], (run / "policy.safetensors").read_bytes()
    return time.monotonic() - began, numbers


def compare(name, one, two, same):
    print(f"{name}: {one:.0f} s on one worker, {two:.0f} s on two, {one / two:.2f} times; same: {same}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "study.toml")
        file.write_text(STUDY)
        one, expected = run_study(file, Path(scratch, "one"), "--workers", "1")
        two, numbers = run_study(file, Path(scratch, "two"), "--workers", "2")
        compare("local", one, two, numbers == expected)
        with cluster(1) as (nodes, _):
            one, _ = run_study(file, Path(scratch, "ray-one"), "--ray", nodes.address)
        with cluster(2) as (nodes, last):
            two, numbers = run_study(file, Path(scratch, "ray-two"), "--ray", nodes.address)
            compare("Ray", one, two, numbers == expected)
            _, numbers = run_study(
                file, Path(scratch, "killed"), "--ray", nodes.address, midway=lambda: nodes.remove_node(last, False)
            )
            print(f"Ray, with a node killed midway; same: {numbers == expected}")
