"""The server under a crowd and under kills, and its speed as the store grows. Everything is on loopback."""

import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx
from harness import Served, until

import rather
from rather.feedback.answers import Choice
from rather.feedback.database import Database
from rather.feedback.store import Store

DEADLINE = 900  # seconds, after which every rater gives up


def prepare(out, answered, open_queries):
    """A run with so many answered and open queries, all about one pair of clips."""
    rather.teach("Pendulum-v1", teacher="oracle", labels=1, steps=500, out=out, quiet=True)
    with Store(Path(out, "labels.db")) as store, store.transaction():
        items = [store.item(id) for id in store.query(1).items]
        for number in range(answered + open_queries):
            query = store.ask("choice", items, step=0)
            if number < answered:
                store.record(f"old-{number}", query, f"rater-{number % 50}", Choice(best=0))


def persistently(client, path, body, deadline):
    """Sends the same request until it gets through, as the page does."""
    while time.monotonic() < deadline:
        try:
            reply = client.post(path, json=body)
            if reply.status_code != 429:
                return reply.raise_for_status().json()
        except httpx.TransportError:
            pass
        time.sleep(0.2)
    raise TimeoutError(path)


def crowd(out, raters, each, kills):
    """Returns how many answers were acknowledged, lost and doubled."""
    prepare(out, 0, raters * (each + 2))
    served, sent, deadline = Served("label", out, "--port", 0), [], time.monotonic() + DEADLINE

    def rate(name):
        with served.client(tokens[name]) as client:
            for number in range(each):
                query = persistently(client, "/leases", None, deadline)[0]["id"]
                body = {"key": f"{number}", "query": query, "answer": {"kind": "choice", "best": number % 2}}
                persistently(client, "/answers", body, deadline)
                sent.append((name, f"{number}", query))

    with served.client() as owner:
        names = [f"rater-{number}" for number in range(raters)]
        tokens = {name: owner.post("/owner/invites", json={"name": name}).json()["token"] for name in names}
    with ThreadPoolExecutor(raters) as pool:
        rating = [pool.submit(rate, name) for name in names]
        for moment in sorted(random.Random(0).sample(range(raters * each * 9 // 10), kills)):
            with served:
                until(lambda: len(sent) >= moment, DEADLINE)  # noqa: B023
            served = Served("label", out, "--port", served.origin.rpartition(":")[2])
        with served:
            for job in rating:
                job.result()
    stored = Database(Path(out, "labels.db")).rows("SELECT rater, key, query FROM answers WHERE rater != 'oracle'")
    return (len(sent), len(set(sent) - set(stored)), len(stored) - len({(rater, query) for rater, _, query in stored}))


def fetch_and_answer(client, key):
    began = time.perf_counter()
    query = client.post("/leases").json()[0]["id"]
    fetched = time.perf_counter()
    client.post(
        "/answers", json={"key": key, "query": query, "answer": {"kind": "choice", "best": 0}}
    ).raise_for_status()
    return fetched - began, time.perf_counter() - fetched


def scaling(out, rounds=300):
    prepare(f"{out}/small", 1000, rounds + 2)
    prepare(f"{out}/large", 100_000, rounds + 2)
    with Served("label", f"{out}/small", "--port", 0) as small, Served("label", f"{out}/large", "--port", 0) as large:
        clients, times = (small.client(), large.client()), ([], [])
        for number in range(rounds):  # in turn, so that both meet the same disk and the same noise
            for client, series in zip(clients, times, strict=True):
                series.append(fetch_and_answer(client, f"{number}"))
            time.sleep(0.01)  # within the rate limit
    for index, name in enumerate(("fetch", "answer")):
        few, many = (1000 * median(pair[index] for pair in series) for series in times)
        print(f"{name}: {few:.1f} ms with 1,000 answers and {many:.1f} ms with 100,000: {many / few:.2f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        print("50 raters, 5 kills: {} acknowledged, {} lost, {} doubled".format(*crowd(out, 50, 200, 5)), flush=True)
    with tempfile.TemporaryDirectory() as out:
        scaling(out)
