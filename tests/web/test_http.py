import re

import crowd_load
import httpx
import pytest
from toys import ask

from rather.errors import disk_full
from rather.feedback.answers import Choice, Graded, Ranking
from rather.feedback.store import Store
from rather.runs.folder import RunFolder
from rather.web import guards
from rather.web.address import Address
from rather.web.server import serve

PUBLIC = "https://rate.example.org"


@pytest.fixture
def store(run):
    with Store(run.path / "labels.db") as store:
        yield store


@pytest.fixture
def connect(run, store):
    """A client of a server on loopback that stands behind a proxy at PUBLIC, which is never contacted."""
    address = Address(port=0, public_url=PUBLIC)
    with address.listen() as socket, serve(RunFolder(run), store, address, socket, training=False):
        origin = f"http://127.0.0.1:{socket.getsockname()[1]}"

        def client(token):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            return httpx.Client(base_url=origin, headers=headers, trust_env=False, verify=False)

        yield client


@pytest.fixture
def owner(connect, store):
    return connect(store.roster.owner_token())


@pytest.fixture
def rater(connect, store):
    return connect(store.roster.invite("rater"))


def send(client, query, answer, key="key", **more):
    return client.post("/api/v1/answers", json={"key": key, "query": query, "answer": answer, **more})


def test_the_default_is_loopback():
    with Address(port=0).listen() as socket:
        assert socket.getsockname()[0] == "127.0.0.1"


def test_every_route_needs_a_token_and_the_owners_need_the_owner(connect, rater):
    stranger, wrong = connect(None), connect("wrong")
    paths = stranger.get("/api/v1/openapi.json").json()["paths"]
    routes = [(method, re.sub("{.*}", "1", path)) for path, methods in paths.items() for method in methods]
    assert len(routes) == 12 and all(path.startswith("/api/v1/") for _, path in routes)
    for method, path in [*routes, ("get", "/"), ("get", "/dashboard"), ("get", "/films/agent-1.mp4")]:
        assert stranger.request(method, path).status_code == wrong.request(method, path).status_code == 401
        assert (rater.request(method, path).status_code == 403) == ("owner" in path or "dashboard" in path)


def test_the_token_is_traded_for_a_cookie(connect, store):
    reply = connect(None).get("/", params={"token": store.roster.invite("a")})
    assert (reply.status_code, reply.headers["location"]) == (303, "/")
    assert all(flag in reply.headers["set-cookie"] for flag in ("HttpOnly", "Secure", "SameSite=lax"))
    assert "default-src 'self'" in reply.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9999", "Origin": "http://localhost:9999"}, 200),
        ({"Host": "[::1]:9999"}, 200),
        ({"Host": "rate.example.org", "Origin": PUBLIC}, 200),
        ({"Host": "other.example.org"}, 400),
        ({"Origin": "https://other.example.org"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(owner, headers, status):
    assert owner.post("/api/v1/leases", headers=headers).status_code == status


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b" " * (guards.MAX_BODY + 1), 413),
        ([b" " * 40_000] * 2, 413),
        (b"[" * 60_000, 400),
        (b'{"key": "k", "query": 1, "answer": null, "seconds": NaN}', 422),
        (b'{"key": "k", "query": 99999999999999999999, "answer": null}', 422),
        (b'{"key": "k", "query": 999, "answer": null}', 422),
        (b'{"key": "k", "query": 1, "answer": {"kind": "choice", "best": 9}}', 422),
        (b'{"key": "k", "query": 1, "answer": {"kind": "choice", "best": 0}, "rater": "owner"}', 422),
    ],
    ids=range(8),
)
def test_bad_bodies_are_refused(rater, store, body, status):
    reply = rater.post("/api/v1/answers", content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, store.label_count()) == (status, 20)


def test_the_rate_is_limited_for_each_rater(owner, rater, monkeypatch):
    monkeypatch.setattr(guards, "RATE", 0.01)
    monkeypatch.setattr(guards, "BURST", 3.5)
    assert [rater.get("/api/v1/brief").status_code for _ in range(4)] == [200, 200, 200, 429]
    assert owner.get("/api/v1/brief").status_code == 200


@pytest.mark.parametrize(("k", "given"), [(4, Choice(best=0)), (4, Ranking(ranks=[0, 1, 1, 2])), (2, Graded(grade=2))])
def test_sides_are_undone_in_the_store_and_redone_in_the_history(rater, store, k, given):
    for number in range(6):
        ask(store, given.kind, k)
        (shown,) = rater.post("/api/v1/leases").json()
        assert send(rater, shown["id"], given.model_dump(), f"{number}", seconds=2.5).json()["new"]
        label = store.label(shown["id"], "rater")
        on_screen = [item["film"].removeprefix("/films/").removesuffix(".mp4") for item in shown["items"]]
        assert on_screen == [label.query.items[index] for index in label.shown]
        first, other = label.shown[:2]
        assert label.verdicts()[min(first, other), max(first, other)] == (1 if first < other else -1)
        assert label.seconds == 2.5
        latest = rater.get("/api/v1/history").json()[0]
        assert latest == {"query": shown, "answer": given.model_dump(), "previous": None, "gold": False}


def test_a_rater_cannot_see_or_undo_anothers_answer(owner, rater, store):
    query = ask(store)
    send(owner, query, {"kind": "choice", "best": 0})
    send(rater, query, None)
    assert rater.get("/api/v1/history").json() == []
    assert store.label(query, "owner")


def test_a_rater_sees_no_prediction_and_no_sign_of_gold(owner, rater, store):
    query = ask(store)
    send(owner, query, {"kind": "choice", "best": 0})
    owner.put(f"/api/v1/owner/gold/{query}", json={"gold": True}).raise_for_status()
    (shown,) = rater.post("/api/v1/leases").json()
    assert {*shown, *shown["items"][0]} == {"id", "kind", "items", "film", "steps", "padding", "steps_per_second"}


def test_films_are_served_in_ranges(rater, run):
    (run.path / "films").mkdir()
    (run.path / "films/agent-1.mp4").write_bytes(b"0123456789")
    reply = rater.get("/films/agent-1.mp4", headers={"Range": "bytes=2-4"})
    assert (reply.status_code, reply.content, reply.headers["content-type"]) == (206, b"234", "video/mp4")


def test_a_full_disk_is_not_acknowledged(rater, store, run, monkeypatch):
    def full():
        raise disk_full(run.path)

    query = ask(store)
    with monkeypatch.context() as patch:
        patch.setattr(store._db, "revise", full)
        reply = send(rater, query, {"kind": "skip"})
    assert reply.status_code == 507 and "disk is full" in reply.json()["detail"]
    assert send(rater, query, {"kind": "skip"}).json() == {"new": True, "labels": 21}


def test_a_crowd_loses_and_doubles_nothing_across_kills(tmp_path):
    assert crowd_load.crowd(tmp_path, raters=8, each=20, kills=2) == (160, 0, 0)


def test_an_excluded_rater_is_asked_no_more(rater, store):
    ask(store)
    assert len(rater.post("/api/v1/leases").json()) == 1
    store.roster.exclude("rater")
    assert rater.post("/api/v1/leases").json() == [] and store.leases.spare() == 1


def test_the_history_knows_what_a_change_replaced(rater, store):
    query = ask(store)
    first, second = ({"kind": "choice", "best": best} for best in (0, 1))
    send(rater, query, first)
    assert rater.get("/api/v1/history").json()[0]["previous"] is None
    send(rater, query, second, key="change", revise=True)
    assert rater.get("/api/v1/history").json()[0]["previous"] == first


def test_a_refused_page_reads_as_a_sentence(rater):
    assert rater.get("/dashboard").text.startswith("Only the run's owner")
