"""A label as it travels between runs."""

import uuid
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from rather.errors import RatherError, unknown
from rather.feedback.answers import KINDS, Answer
from rather.feedback.records import IMPORTED, OWNER, Item
from rather.feedback.roster import check_name
from rather.feedback.store import Sent, Store

MICROSECOND = 1e-6
Count = Annotated[int, Field(ge=0, lt=2**53)]


class Row(BaseModel):
    """One rater's answer to one query, whose items are named by id."""

    query: Count
    kind: str
    rater: str
    answer: Answer
    items: list[Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,63}$")]] = Field(min_length=1, max_length=6)
    origins: list[Annotated[str, Field(max_length=1000)]] = []
    shown: list[int] = []
    milliseconds: Count | None = None
    step: Count = 0
    gold: bool = False
    excluded: bool = False
    time: float | None = None  # of the answer that was exported, which tells an edit from an old row
    place: str = Field("", exclude=True)  # in the file, for errors

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_name(self.rater)
        if self.kind not in KINDS:
            raise RatherError(unknown("kind of answer", self.kind, KINDS))
        k = len(self.items)
        if k != (KINDS[self.kind].fixed_k or max(k, 2)):
            raise RatherError(f"A {self.kind} query cannot have {k} item(s).")
        if self.shown and sorted(self.shown) != list(range(k)):
            raise RatherError("`shown` must name each item once.")
        if len(self.origins) not in (0, k):
            raise RatherError("`origins` must have one for each item.")
        return self

    def says(self, answer: Answer | None) -> bool:
        """As text, since a CSV cannot tell the ranks 0, 2 from 0, 1."""
        return answer is not None and str(answer) == str(self.answer)

    @classmethod
    def at(cls, place: str, fields: Mapping[str, Any]) -> Self:
        time = fields.get("time")
        try:
            return cls.model_validate({**fields, "time": time if isinstance(time, float) else None, "place": place})
        except ValidationError as error:
            problem = error.errors()[0]
            got = "" if problem["type"] == "missing" else f", not {problem['input']!r:.60}"
            raise RatherError(f"{place}: {problem['loc'][0]}: {problem['msg']}{got}.") from None
        except RatherError as error:
            raise RatherError(f"{place}: {error}") from None


def rows_of(store: Store) -> Iterator[Row]:
    excluded = {rater.name for rater in store.roster.all() if rater.excluded}
    for label in store.labels():
        query, milliseconds = label.query, None if label.seconds is None else round(1000 * label.seconds)
        yield Row(
            query=query.id,
            kind=query.kind,
            rater=label.rater,
            answer=label.answer,
            items=list(query.items),
            origins=list(query.origins),
            shown=list(label.shown),
            milliseconds=milliseconds,
            step=query.step,
            gold=query.gold,
            excluded=label.rater in excluded,
            time=label.time,
            place=f"{label.rater}'s answer to query {query.id}",
        )


def add_rows(store: Store, rows: Sequence[Row], items: Mapping[str, Item]) -> int:
    """Stores all the rows or none, and returns how many were new or changed. `items` has those it lacks."""
    # For each content, the store's id for each of the file's query numbers. One content can be asked twice.
    ids: dict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
    seen: dict[tuple[int, str], tuple[str, Row]] = {}
    added, outdated = 0, []
    with store.transaction():
        old_queries, old_raters = store.query_count(), {rater.name for rater in store.roster.all()}
        absent = old_raters - set(map(store.roster.resolve, {row.rater for row in rows}))
        for row in rows:
            try:
                spelling, row = row.rater, row.model_copy(update={"rater": store.roster.add(row.rater)})
                known = ids[row.kind, *row.items]
                if row.query not in known:
                    known[row.query] = _find_or_ask(store, row, items, taken=set(known.values()))
                query = known[row.query]
                first_spelling, first = seen.setdefault((query, row.rater), (spelling, row))
                # Two spellings of a name were two raters in 0.1.0. The later answer stands.
                later_by = (row.time or 0) - (first.time or 0) if spelling != first_spelling else 0
                if later_by < 0:
                    continue
                if not (row.says(first.answer) or later_by):
                    raise RatherError(f"{row.rater} has another answer to this query at {first.place}. Keep one.")
                if row.rater not in old_raters:
                    _check_not_renamed(store, query, row, absent)
                if _is_outdated(store, query, row):
                    outdated.append(row.place)
                else:
                    added += _add(store, query, row)
                # What the owner has decided in this run stands.
                if row.excluded and row.rater not in old_raters:
                    store.roster.exclude(row.rater)
                if row.gold and query > old_queries and row.rater == OWNER and row.answer.kind != "skip":
                    store.set_gold(query, True)
            except RatherError as error:
                raise type(error)(f"{row.place}: {error} Nothing was imported.") from None
    if outdated:
        message = f"{len(outdated)} row(s) were left out, as the rater has since changed or undone that answer."
        warnings.warn(f"{message} The first is {outdated[0]}.", stacklevel=2)
    return added


def _find_or_ask(store: Store, row: Row, items: Mapping[str, Item], taken: set[int]) -> int:
    free = [id for id in store.find_queries(row.kind, row.items) if id not in taken]
    if free:
        return row.query if row.query in free else free[0]
    for id in row.items:
        if id not in items and not store.has_item(id):
            raise RatherError(f"This run has no {id}. Put the labels.jsonl that was exported with the file beside it.")
    return store.ask(row.kind, [items.get(id) or store.item(id) for id in row.items], row.step, row.origins)


def _check_not_renamed(store: Store, query: int, row: Row, absent: set[str]) -> None:
    for label in filter(None, (store.label(query, name) for name in absent)):
        if label.seconds is not None and row.says(label.answer) and round(1000 * label.seconds) == row.milliseconds:
            raise RatherError(
                f"This is {label.rater}'s answer under a new name, and would count twice. Keep the old name."
            )


def _is_outdated(store: Store, query: int, row: Row) -> bool:
    """Whether the rater themselves has replaced this very answer."""
    sent = store.sent(query, row.rater)
    return was_stored(row, sent) and not row.says(sent[0].answer) and not sent[0].key.startswith(IMPORTED)


def was_stored(row: Row, sent: Sequence[Sent]) -> bool:
    """Whether the row is among what its rater sent. An edit back to an earlier answer is not, until it is imported."""
    when = row.time or 0.0
    precision = 1 if when.is_integer() else MICROSECOND
    exported = [each.answer for each in sent if -MICROSECOND < each.time - when < precision]
    if exported and not any(map(row.says, exported)):
        sent = [each for each in sent if each.key.startswith(IMPORTED) and each.time > when]
    return any(row.says(each.answer) for each in sent)


def _add(store: Store, query: int, row: Row) -> bool:
    standing = store.label(query, row.rater)
    changed = standing is None or not row.says(standing.answer)
    if changed:
        seconds = None if row.milliseconds is None else row.milliseconds / 1000
        key = IMPORTED + uuid.uuid4().hex
        store.record(key, query, row.rater, row.answer, shown=row.shown, seconds=seconds, revise=True)
    return changed
