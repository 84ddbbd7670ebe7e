"""The store, the HTTP API and the label files against a simple model, with everything happening in any order.

The model knows nothing of positions. It keeps what an answer meant: a score for each item that the rater saw.
"""

import csv
import json
import shutil
import tempfile
import unicodedata
import warnings
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine
from starlette.testclient import TestClient

import rather
from rather.api.labels import read_labels, write_labels
from rather.control.config.config import Config
from rather.control.config.plan import Plan
from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.feedback.exchange.rows import add_rows
from rather.feedback.store import Store
from rather.loop.teachers import SimulatedTeacher, Teacher
from rather.runs.folder import RunFolder
from rather.web.address import Address
from rather.web.app import create_app
from rather.web.site import Site

SPACES = Spaces.of(gym.spaces.Box(0, 9, (1,)), gym.spaces.Box(0, 9, (1,)))
CLIPS = [
    Segment(np.full((2, 1), n, np.float32), np.zeros((1, 1), np.float32), False, 0).to_item(SPACES, 30)
    for n in range(4)  # so few that one question is sometimes asked twice
]
PLAN = Plan(config=Config(env="Toy-v0", teacher="oracle"), spaces=SPACES.describe())
GUESTS = ["Zoë", "ZOË", "zoe\N{COMBINING DIAERESIS}", "=Bo, Jr", "=bo, jr", "cy"]
SHAPES = [("choice", 2), ("choice", 3), ("ranking", 3), ("graded", 2), ("rating", 1)]
GRADES = ["B much", "B slightly", "equal", "A slightly", "A much"]
SKIP = "skip"
dice = st.randoms(use_true_random=True)


def person(name):
    return unicodedata.normalize("NFC", name).lower()


def some_answer(kind, k, rng):
    """As JSON, by position."""
    answers = {
        "choice": {"best": rng.choice([None, *range(k)])},
        "ranking": {"ranks": [rng.randrange(k) for _ in range(k)]},
        "graded": {"grade": rng.randint(-2, 2)},
        "rating": {"rating": rng.randint(1, 5)},
    }
    return {"kind": SKIP} if rng.random() < 0.1 else {"kind": kind, **answers[kind]}


def meaning(answer, items):
    match answer:
        case {"best": best}:
            scores = [place == best for place in range(len(items))]
        case {"ranks": ranks}:
            scores = [sum(other > rank for other in ranks) for rank in ranks]
        case {"grade": grade}:
            scores = [grade, -grade]
        case {"rating": rating}:
            scores = [rating]
        case _:
            return SKIP
    return dict(zip(items, scores, strict=True))


def as_cell(answer):
    """As the manual says to type it."""
    match answer:
        case {"best": best}:
            return "equal" if best is None else "ABC"[best]
        case {"ranks": ranks}:
            tiers = ([letter for letter, its in zip("ABC", ranks, strict=True) if its == rank] for rank in range(3))
            return " > ".join(" = ".join(tier) for tier in tiers if tier)
        case {"grade": grade}:
            return GRADES[grade + 2]
    return str(answer.get("rating", SKIP))


def from_cell(kind, cell):
    if cell == SKIP:
        return {}
    if kind == "choice":
        return {"best": None if cell == "equal" else "ABC".index(cell)}
    if kind == "ranking":
        return {"ranks": [cell[: cell.index(letter)].count(">") for letter in "ABC"]}
    return {"grade": GRADES.index(cell) - 2} if kind == "graded" else {"rating": int(cell)}


class LabelFile:
    """An export, read and edited as another program would."""

    def __init__(self, path):
        self.path, self.is_table = path, path.suffix == ".csv"
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        self.rows = list(csv.DictReader(lines) if self.is_table else map(json.loads, lines))

    def said(self, row):
        """Which query and person it is about, and its meaning."""
        items = row["items"].split() if self.is_table else [item["id"] for item in row["items"]]
        answer = from_cell(row["kind"], row["answer"]) if self.is_table else row["answer"]
        return (int(row["query"]), person(row["rater"].removeprefix("'"))), meaning(answer, items)

    def contents(self):
        assert len(dict(map(self.said, self.rows))) == len(self.rows)
        return dict(map(self.said, self.rows))

    def excluded(self):
        return {self.said(row)[0][1] for row in self.rows if int(row["excluded"])}

    def edit(self, row, answer, respell):
        row["answer"] = as_cell(answer) if self.is_table else answer
        row["rater"] = row["rater"].swapcase() if respell else row["rater"]
        with self.path.open("w", encoding="utf-8", newline="") as file:
            if self.is_table:
                csv.writer(file).writerows([list(row), *(each.values() for each in self.rows)])
            else:
                file.writelines(json.dumps(each) + "\n" for each in self.rows)


@dataclass
class Tab:
    """A page that uses the browser's cookies, or a program with a token. It outlives restarts."""

    person: str
    token: str
    address: str | None  # what follows the page's "?"
    seen: dict = field(default_factory=dict)  # for each query, its items from left to right
    sent: list = field(default_factory=list)


@dataclass
class Given:
    """An answer in the model."""

    meaning: object
    when: int
    key: str | None = None  # None if it was imported


def meanings(labels):
    return {(x.query.id, person(x.rater)): meaning(x.answer.model_dump(), x.query.items) for x in labels}


class Labelling(RuleBasedStateMachine):
    def __init__(self, scratch, browser):
        super().__init__()
        self.folder, self.browser, self.store = RunFolder(tempfile.mkdtemp(dir=scratch)), browser, None
        shutil.copytree(scratch / "empty", self.folder.path, dirs_exist_ok=True)
        browser.cookies.clear()
        self.clock, self.tabs, self.queries = count(), [], {}
        self.tokens, self.cookies, self.excluded = {}, {}, set()  # whose each working token is; each person's cookie
        # By query and person: the answers that undo steps back through, and all that were ever imported.
        self.stacks, self.imported = defaultdict(list), defaultdict(list)
        self.by_hand = set()  # where the person had the last word, and not an import
        self.exported = {}  # for each file's name, the answers that stood when it was written

    def teardown(self):
        if self.store:
            self.store.__exit__()

    @property
    def standing(self):
        return {place: stack[-1].meaning for place, stack in self.stacks.items() if stack}

    # The owner and the trainer

    @initialize(rng=dice)
    def begin(self, rng):
        self.restart()
        for _ in range(3):
            self.invite(rng)
        for _ in range(2):
            self.ask(rng)
        for _ in range(4):
            self.answer(rng)
        self.export()

    @rule()
    def restart(self):
        self.teardown()
        self.store = Store(self.folder.store)
        self.browser.app.state.site = Site(self.folder, self.store, Address(), training=False)
        self.teachers, self.fitted = [Teacher(self.store), SimulatedTeacher(self.store, [], None, 0, 0)], None
        self.owner = Tab("owner", self.store.roster.owner_token(), None)
        self.open("owner", self.owner.token, in_browser=True)

    @rule(rng=dice)
    def ask(self, rng):
        kind, k = rng.choice(SHAPES)
        self.queries[self.store.ask(kind, rng.sample(CLIPS, k), 0, shared=rng.random() < 0.7)] = kind, k

    @rule(rng=dice)
    def invite(self, rng):
        name = rng.choice(GUESTS)
        token = self.call(self.owner, "POST", "owner/invites", {"name": name}).json()["token"]
        self.open(person(name), token, in_browser=rng.random() < 0.7)

    @rule(rng=dice)
    def revoke(self, rng):
        name = rng.choice([tab.person for tab in self.tabs if tab.person != "owner"])
        assert self.call(self.owner, "POST", "owner/revocations", {"name": name.upper()}).is_success
        self.tokens = {token: holder for token, holder in self.tokens.items() if holder != name}

    @rule(rng=dice)
    def exclude_or_include(self, rng):
        name = rng.choice([*sorted(self.excluded) * len(self.tabs), *(tab.person for tab in self.tabs)])
        self.excluded ^= {name}
        body = {"name": name.upper(), "excluded": name in self.excluded}
        assert self.call(self.owner, "PUT", "owner/exclusions", body).is_success

    # Raters

    def open(self, name, token, in_browser):
        self.tokens[token] = name
        address = self.browser.get(f"/?token={token}").url.query.decode() if in_browser else None
        self.cookies |= {name: token} if in_browser else {}
        self.tabs.append(Tab(name, token, address))

    def call(self, tab, method, path, body=None):
        bearer = {"Authorization": f"Bearer {tab.token}"} if tab.address is None else {}
        return self.browser.request(method, f"/api/v1/{path}?{tab.address or ''}", json=body, headers=bearer)

    def works(self, tab):
        return (tab.token if tab.address is None else self.cookies[tab.person]) in self.tokens

    def look(self, tab, shown):
        tab.seen[shown["id"]] = [Path(item["film"]).stem for item in shown["items"]]

    def history(self, tab):
        """Which must show the person their own answers, as they meant them."""
        if not self.works(tab):
            return []
        pasts = self.call(tab, "GET", "history").json()
        own = sorted((s[-1].when, q, s) for (q, name), s in self.stacks.items() if s and name == tab.person)[::-1][:20]
        assert {past["query"]["id"] for past in pasts} == {query for _, query, _ in own}
        for past in pasts:
            self.look(tab, past["query"])
            items, stack = tab.seen[past["query"]["id"]], self.stacks[past["query"]["id"], tab.person]
            told = [meaning(answer, items) for answer in (past["previous"], past["answer"]) if answer]
            assert told == [given.meaning for given in stack[-2:]]
        return pasts

    def send(self, tab, query, answer, conflict=False, **more):
        """Gives the key if it should have been stored, and was."""
        body = {"key": f"key-{next(self.clock)}", "query": query, "answer": answer, "seconds": 1.5, **more}
        expected = 401 if not self.works(tab) else 409 if conflict or tab.person in self.excluded else 200
        reply = self.call(tab, "POST", "answers", body)
        assert reply.status_code == expected, reply.text
        if expected != 200:
            return None
        assert reply.json()["new"]
        tab.sent.append(body)
        self.by_hand.add((query, tab.person))
        return body["key"]

    def give(self, tab, query, rng, revise):
        answer, stack = some_answer(*self.queries[query], rng), self.stacks[query, tab.person]
        if key := self.send(tab, query, answer, conflict=bool(stack) and not revise, revise=revise):
            stack.append(Given(meaning(answer, tab.seen[query]), next(self.clock), key))

    def some_tab(self, rng, having):
        return rng.choice([tab for tab in self.tabs if getattr(tab, having)] or self.tabs)

    @rule(rng=dice)
    def lease(self, rng):
        tab = rng.choice(self.tabs)
        reply = self.call(tab, "POST", "leases")
        assert reply.status_code == (200 if self.works(tab) else 401)
        for shown in reply.json() if self.works(tab) else []:
            assert tab.person not in self.excluded and not self.stacks[shown["id"], tab.person]
            self.look(tab, shown)

    @rule(rng=dice)
    def answer(self, rng):
        """Perhaps a query that was loaded long ago, or that another tab has answered since."""
        self.lease(rng)
        if (tab := self.some_tab(rng, "seen")).seen:
            self.give(tab, rng.choice(list(tab.seen)[-3:]), rng, revise=False)

    @rule(rng=dice)
    def change(self, rng):
        if pasts := self.history(tab := self.some_tab(rng, "sent")):
            self.give(tab, rng.choice(pasts)["query"]["id"], rng, revise=True)

    @rule(rng=dice)
    def undo(self, rng):
        if pasts := self.history(tab := self.some_tab(rng, "sent")):
            query = pasts[0]["query"]["id"]
            if self.send(tab, query, None, undoes=pasts[0]["key"]):
                self.stacks[query, tab.person].pop()

    @rule(rng=dice)
    def undo_from_a_stale_tab(self, rng):
        if (tab := self.some_tab(rng, "sent")).sent:
            body = rng.choice(tab.sent)
            stack = self.stacks[body["query"], tab.person]
            stands = stack and stack[-1].key == body["key"]
            if self.send(tab, body["query"], None, conflict=not stands, undoes=body["key"]):
                stack.pop()

    @rule(rng=dice)
    def withdraw(self, rng):
        if (tab := self.some_tab(rng, "seen")).seen and self.send(tab, query := rng.choice(list(tab.seen)), None):
            self.stacks[query, tab.person].clear()

    @rule(rng=dice)
    def retry(self, rng):
        if (tab := self.some_tab(rng, "sent")).sent and self.works(tab):
            assert self.call(tab, "POST", "answers", rng.choice(tab.sent)).json()["new"] is False

    # Files

    def file(self, name):
        return LabelFile(self.folder.path / "export" / name)

    def was_stored(self, name, place, said):
        """Whether a file's row is as it was exported, or is an edit that has been imported since."""
        first = self.exported[name][place]
        return said == first.meaning or any(x.meaning == said and x.when > first.when for x in self.imported[place])

    def holds_more(self, name):
        file, standing = self.file(name), self.standing
        rows = file.contents().items()
        edits = [
            place for place, said in rows if said != standing.get(place) and not self.was_stored(name, place, said)
        ]
        return edits or file.excluded() - self.excluded

    @rule()
    def export(self):
        kept = {name: self.file(name).path.read_bytes() for name in self.exported if self.holds_more(name)}
        with warnings.catch_warnings(action="ignore"):
            paths = write_labels(self.store, self.folder.path / "export")
        for name, path in zip(("labels.jsonl", "labels.csv"), paths, strict=True):
            assert LabelFile(path).contents() == self.standing
            assert LabelFile(path).excluded() == self.excluded & {name for _, name in self.standing}
            if name in kept:
                assert self.file(name).path.read_bytes() == kept[name]
            else:
                assert path.name == name
                self.exported[name] = {place: stack[-1] for place, stack in self.stacks.items() if stack}
        self.latest = SimpleNamespace(paths=paths, standing=self.standing, counted=self.counted)

    @precondition(lambda self: any(self.exported.values()))
    @rule(rng=dice)
    def edit(self, rng):
        file = self.file(rng.choice([name for name, answers in self.exported.items() if answers]))
        row = max(rng.choices(file.rows, k=3), key=lambda row: len(self.stacks[file.said(row)[0]]))
        earlier = [given.meaning for given in self.stacks[file.said(row)[0]][:-1]]
        for _ in range(6):  # an edit back to an earlier answer is the hardest to tell from an old row
            file.edit(row, some_answer(*self.queries[int(row["query"])], rng), rng.random() < 0.5)
            if file.said(row)[1] in earlier:
                break
        self.latest = None

    @precondition(lambda self: any(self.exported.values()))
    @rule(rng=dice)
    def import_(self, rng):
        name, changed = rng.choice([name for name, answers in self.exported.items() if answers]), 0
        for place, said in self.file(name).contents().items():
            overruled = place in self.by_hand and self.was_stored(name, place, said)
            if said != self.standing.get(place) and not overruled:
                self.stacks[place].append(Given(said, next(self.clock)))
                self.imported[place].append(self.stacks[place][-1])
                self.by_hand.discard(place)
                changed += 1
        with warnings.catch_warnings(action="ignore"):
            assert rather.Run(self.folder.path).import_labels(self.file(name).path) == changed

    @rule(rng=dice)
    def think_again_in_a_spreadsheet(self, rng):
        """A sequence that chance alone seldom finds."""
        self.change(rng)
        self.export()
        if any(self.exported.values()):
            self.edit(rng)
            self.export()
            self.import_(rng)

    @precondition(lambda self: self.latest and self.latest.standing)
    @rule(rng=dice)
    def start_another_run(self, rng):
        """Its queries have numbers of their own."""
        with Store(self.folder.path / f"{next(self.clock)}.db", create=True) as other:
            add_rows(other, *read_labels(rng.choice(self.latest.paths), SPACES))
            for labels, expected in (
                (other.labels(), self.latest.standing),
                (other.counted_labels(), self.latest.counted),
            ):
                found = [(name, said) for (_, name), said in meanings(labels).items()]
                wanted = [(name, said) for (_, name), said in expected.items()]
                assert len(found) == len(wanted) and all(found.count(each) == wanted.count(each) for each in wanted)

    # What must always hold

    @property
    def counted(self):
        return {place: said for place, said in self.standing.items() if place[1] not in self.excluded}

    @invariant()
    def what_was_chosen_is_stored(self):
        labels = self.store.labels()
        assert meanings(labels) == self.standing and len(labels) == len(self.standing)

    @invariant()
    def what_counts_is_trained_on(self):
        for teacher in self.teachers:
            assert meanings(teacher.labels()) == self.counted and teacher.count() == len(self.counted)
        revision = self.teachers[0].revision()  # the trainer fits again only if this has changed
        assert self.fitted is None or self.fitted[0] != revision or self.fitted[1] == self.counted
        self.fitted = revision, self.counted


def test_what_each_rater_chose_is_what_is_stored_exported_and_trained_on(tmp_path, monkeypatch):
    monkeypatch.setattr("rather.web.guards.BURST", 10**6)
    monkeypatch.setattr("rather.feedback.leases.time", SimpleNamespace(time=lambda: 0))  # or they expire on a slow day
    empty = RunFolder(tmp_path / "empty")
    PLAN.write(empty)
    with Store(empty.store, create=True) as store:
        app = create_app(Site(empty, store, Address(), training=False))
    options = settings(
        max_examples=20, stateful_step_count=50, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    with closing(TestClient(app, "http://127.0.0.1")) as browser:
        run_machine(lambda: Labelling(tmp_path, browser), settings=options)
