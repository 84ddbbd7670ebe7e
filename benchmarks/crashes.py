"""Kills a run with SIGKILL at 20 random moments, with a client answering and with a simulated teacher."""

import random
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
from harness import RATHER, Served, until

import rather
from rather.feedback.store import Store

KILLS = 20


def answer_until_gone(served, acknowledged, pause):
    with served.client() as client, suppress(httpx.TransportError):
        while True:
            for query in client.post("/leases").json()[:1]:
                answer = {"kind": "choice", "best": query["id"] % 2}
                reply = client.post("/answers", json={"key": uuid.uuid4().hex, "query": query["id"], "answer": answer})
                if reply.is_success:
                    acknowledged.add(query["id"])
            time.sleep(pause)


def with_a_client(out, kills, rng, *options):
    """Returns the answers acknowledged, how many of those are missing, and whether the run finished."""
    acknowledged, command = set(), ["teach", "Pendulum-v1", "--out", out, *options]
    for kill in range(kills + 1):
        with Served(*command, "--port", 0) as served:
            if kill < kills:
                threading.Timer(rng.uniform(0, 7), served.process.kill).start()
            answer_until_gone(served, acknowledged, 0.3 if kill < kills else 0.05)
            served.process.wait()
        command = ["resume", out]
    with Store(Path(out, "labels.db")) as store:
        lost = acknowledged - {label.query.id for label in store.labels()}
    return len(acknowledged), len(lost), rather.Run(out).status()["finished"]


def with_a_simulated_teacher(out, kills, rng, *options):
    """Returns how many kills landed, and whether the run ends with the very policy of an unbroken one."""
    teach = [*RATHER, "teach", "Pendulum-v1", "--teacher", "mistake", "--quiet", *options, "--out"]
    unbroken, broken = subprocess.Popen([*teach, f"{out}/a"]), subprocess.Popen([*teach, f"{out}/b"])
    until(Path(out, "b/config.json").exists)
    landed = 0
    for _ in range(kills):
        time.sleep(rng.uniform(0, 9))
        landed += broken.poll() is None
        broken.kill()
        broken.wait()
        broken = subprocess.Popen([*RATHER, "resume", f"{out}/b", "--quiet"])
    assert (broken.wait(), unbroken.wait()) == (0, 0)
    a, b = (Path(out, name, "policy.safetensors").read_bytes() for name in "ab")
    return landed, a == b


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        count, lost, finished = with_a_client(out, KILLS, random.Random(0), "--labels", 300, "--steps", 100_000)
        print(f"a client, {KILLS} kills: {count} answers acknowledged, {lost} lost, finished: {finished}", flush=True)
    with tempfile.TemporaryDirectory() as out:
        landed, same = with_a_simulated_teacher(out, KILLS, random.Random(0), "--labels", "150")
        print(f"a simulated teacher, {landed} kills: the same policy as an unbroken run, byte for byte: {same}")
