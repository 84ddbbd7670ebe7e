"""The routes that any rater may use. Items and answers are in the order on that rater's screen."""

import time
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, ConfigDict, Field

from rather.feedback import records
from rather.feedback.answers import Answer
from rather.feedback.leases import HELD
from rather.web.site import Site, ThisRater, ThisSite

MAX_ID = 2**53

router = APIRouter(tags=["rating"])
QueryId = Annotated[int, Path(ge=1, le=MAX_ID)]


class Brief(BaseModel):
    run: str
    rater: str
    owner: bool
    ask: str
    instructions: str
    text: bool = Field(description="whether items are replies, and not clips")


class Progress(BaseModel):
    labels: int
    total_labels: int
    steps: int
    total_steps: int
    accepting: bool = Field(description="whether more answers are wanted")
    training: bool = Field(description="whether a trainer is behind this server")
    waiting: bool = Field(description="whether training waits for answers")
    finished: bool
    agent_film: str | None
    notices: list[str]


class Shown(BaseModel):
    id: int
    kind: str
    items: list[dict[str, Any]] = Field(
        description="film (a URL), steps, padding and steps_per_second; or prompt and text"
    )


class Submission(BaseModel):
    model_config = ConfigDict(extra="forbid")

    key: str = Field(pattern=r"^[\w-]{1,64}$", description="send the same key again to retry safely")
    query: int = Field(ge=1, le=MAX_ID)
    answer: Answer | None = Field(description="null takes an answer back")
    seconds: float | None = Field(None, ge=0, le=1e9, description="how long the rater took")
    revise: bool = Field(False, description="replace the rater's earlier answer, if there is one")


class Receipt(BaseModel):
    new: bool = Field(description="false if this key had been stored before")
    labels: int


class Past(BaseModel):
    query: Shown
    answer: Answer
    previous: Answer | None = Field(description="the answer that this one replaced")
    gold: bool = Field(description="always false, except for the owner")


@router.get("/brief")
def brief(site: ThisSite, rater: ThisRater) -> Brief:
    """Who is asking, and what they are to look for."""
    words = {"ask": site.config["ask"], "instructions": site.config["instructions"]}
    return Brief(run=site.store.id, rater=rater, owner=rater == records.OWNER, text=site.shows_text, **words)


@router.get("/progress")
def progress(site: ThisSite, rater: ThisRater, page: Annotated[str | None, Query(max_length=64)] = None) -> Progress:
    if page:
        site.last_visit = time.monotonic()
    saved = site.folder.read_progress()
    films = list(site.folder.agent_films().values())
    live = {
        "labels": site.store.label_count(),
        "accepting": site.answers_wanted(rater) != 0,
        "training": site.training,
        "agent_film": film_url(films[-1]) if films else None,
        "notices": saved.notices if rater == records.OWNER else [],
    }
    return Progress.model_validate(saved.model_dump() | live)


@router.post("/leases")
def lease(site: ThisSite, rater: ThisRater) -> list[Shown]:
    """The rater's next two queries, which are kept for them until their leases expire."""
    wanted = site.answers_wanted(rater)
    ids = site.store.leases.take(rater, HELD if wanted is None else min(HELD, wanted), site.config["lease_seconds"])
    return [_shown(site, site.store.query(id), rater) for id in ids]


@router.post("/answers")
def answer(submission: Submission, site: ThisSite, rater: ThisRater) -> Receipt:
    """Replies once the answer is on the disk. An answer counts even if its lease has expired."""
    query, given = site.store.query(submission.query), submission.answer
    sides = site.store.sides(query, rater)
    if given is not None:
        site.store.check(query, given)
        given = given.reordered(sides)
    new = site.store.record(
        submission.key, query.id, rater, given, shown=sides, seconds=submission.seconds, revise=submission.revise
    )
    return Receipt(new=new, labels=site.store.label_count())


@router.get("/history")
def history(
    site: ThisSite,
    rater: ThisRater,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0,
) -> list[Past]:
    """The rater's own answers, newest first."""
    return [_past(site, label) for label in site.store.history(rater, limit, offset)]


@router.post("/queries/{query}/unplayable")
def unplayable(query: QueryId, site: ThisSite, rater: ThisRater) -> bool:
    """Withdraws a query if one of its films is indeed missing, and says whether it did."""
    missing = not site.shows_text and not all(
        site.folder.film(item).is_file() for item in site.store.query(query).items
    )
    if missing:
        site.store.withdraw(query)
    return missing


def film_url(name: str) -> str:
    return f"/films/{name}.mp4"


def _past(site: Site, label: records.Label) -> Past:
    query, rater = label.query, label.rater
    places = np.argsort(site.store.sides(query, rater)).tolist()
    previous = next((answer for _, answer in site.store.sent(query.id, rater)[1:]), None)
    return Past(
        query=_shown(site, query, rater),
        answer=label.answer.reordered(places),
        previous=previous and previous.reordered(places),
        gold=query.gold and rater == records.OWNER,
    )


def _shown(site: Site, query: records.Query, rater: str) -> Shown:
    ids = [query.items[index] for index in site.store.sides(query, rater)]
    items = [site.store.view(id) | ({} if site.shows_text else {"film": film_url(id)}) for id in ids]
    return Shown(id=query.id, kind=query.kind, items=items)
