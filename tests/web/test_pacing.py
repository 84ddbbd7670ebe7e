"""How training keeps pace with a person, who is played here through the HTTP API."""

import time
import uuid
from pathlib import Path

import psutil
from harness import Served, until

import rather


def answer(client, count, kind="choice"):
    for _ in range(count):
        query = until(lambda: client.post("/leases").json())[0]["id"]
        given = {"kind": "choice", "best": 0} if kind == "choice" else {"kind": kind}
        client.post("/answers", json={"key": uuid.uuid4().hex, "query": query, "answer": given}).raise_for_status()


def test_training_waits_idly_for_a_rater_who_leaves(teach, tmp_path):
    (tmp_path / "c.toml").write_text("lease_seconds = 0.5")
    served = teach("--labels", 10, "--config", tmp_path / "c.toml")
    with served.client() as client:
        answer(client, 7)  # the eighth is the last that training waits for
        held = until(lambda: client.post("/leases").json())[0]["id"]
        until(lambda: (now := client.get("/progress").json())["waiting"] and now["steps"] > 2000)
        time.sleep(2)
        assert psutil.Process(served.process.pid).cpu_percent(2) < 15
        assert client.get("/progress").json()["steps"] < 3000
        client.post("/answers", json={"key": "late", "query": held, "answer": {"kind": "choice", "best": 1}})
        answer(client, 2)
    assert served.process.wait(60) == 0
    status = rather.Run(tmp_path / "run").status()
    assert (status["labels"], status["finished"]) == (10, True) and status["steps"] >= 3000


def test_done_early_then_label_with_no_trainer_then_resume(teach, tmp_path):
    served, run = teach(), tmp_path / "run"
    with served.client() as client:
        answer(client, 3)
        until(lambda: rather.Run(run).status()["open_queries"] >= 2)
        client.post("/owner/done").raise_for_status()
    assert served.process.wait(60) == 0
    assert rather.Run(run).status()["steps"] >= 3000

    with Served("label", run, "--port", 0) as served, served.client() as client:
        answer(client, 2)
    again = ("resume", run, "--env", "toys:Slider-v0", "--port", 0, "--labels", 7, "--steps", 4000)
    with Served(*again, cwd=Path(__file__).parents[1]) as served, served.client() as client:
        answer(client, 2)
        assert served.process.wait(60) == 0
    status = rather.Run(run).status()
    assert (status["labels"], status["steps"], status["finished"]) == (7, 4000, True)


def test_only_cant_tell_is_reported_and_not_trained_on(teach, tmp_path):
    served = teach("--labels", 10)
    with served.client() as client:
        answer(client, 4, "skip")
        assert "Nothing is being learned" in until(lambda: client.get("/progress").json()["notices"])[0]
        client.post("/owner/done")
    assert served.process.wait(60) == 0
    assert not rather.load_reward(tmp_path / "run").informed
