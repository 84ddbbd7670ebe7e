"""From one row, in whichever layout, to its entries."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

from rather.text.data import shapes
from rather.text.data.columns import PROMPTS, RATER, Columns
from rather.text.data.entries import Entry
from rather.text.data.exports import flattened
from rather.text.data.known import recognised
from rather.text.data.paths import Gathered, Row, follow, listed, lowered
from rather.text.data.scores import Scored, places
from rather.text.data.winners import Winners
from rather.text.prompts import Unusable, as_text, with_tools

Found: TypeAlias = Iterator[Entry | Scored | Unusable]
Reading: TypeAlias = tuple[str, list[Entry], Sequence[str]]  # a layout's name, and the columns that it read
OURS = ("replies", "ranks", "votes", "best_only", "raters", "model_labelled")
MOST_UNREAD = 1000  # names that are kept
# What is read within a column: of a message, of a tree, of a selection, and of a question.
PARTS = {"messages", "role", "from", "content", "value", "text", "type", "replies", "rank", "deleted", "selected"}
PARTS |= {"qas", "context", "question", "answers", "aliases", "name", "tool_call_id"}
WHOLE = {"tools", "tool_calls", "function_call"}  # and all that is within these


class Layouts:
    """Reads the rows of one file. It gathers the layouts `seen`, and the columns that were left `unread`."""

    def __init__(self, named: Columns) -> None:
        self._named, self.winners = named, Winners()
        self.seen, self.unread = dict[str, None](), dict[str, None]()

    def entries(self, row: Row) -> Found:
        row = lowered(row)
        if isinstance(row.get("prompt"), dict) and "replies" in row["prompt"]:
            self._note("Open Assistant trees", row, ["prompt"])
            yield from list(shapes.tree(row["prompt"], [])) or [Unusable("the tree has no ranked replies")]
        elif "paragraphs" in row:
            self._note("SQuAD", row, ["paragraphs"])
            for part in row["paragraphs"]:
                yield from (
                    shapes.attempt(shapes.question, each | {"context": part["context"]}) for each in part["qas"]
                )
        else:
            yield from self._flat(row)

    def _flat(self, row: Row) -> Found:
        tool, given = flattened(row)
        name, known = recognised(given)
        named = self._named.over(known).expanded(given)
        try:
            row = given | {path: follow(given, path) for path in named.names - given.keys()}
        except LookupError:
            missing = min(path for path in named.names if not _leads(given, path))
            raise Unusable(f"it has no {missing}, but {', '.join(given):.120}") from None
        columns = named.among(row)
        layout, entries, used = self._read(row, named, columns)
        if len(entries[0].replies) == 1 and not columns.scored:
            liked, names = self.winners.thumb(row, columns.winner)
            layout, entries, used = "thumbs" if names else layout, [replace(entries[0], label=liked)], [*used, *names]
        about = [_described(entry, row, columns) for entry in entries]
        said = [turn["content"] for turn in entries[0].prompt]
        rest = {column: value for column, value in given.items() if value not in said}
        self._note(tool or name or layout, rest, [*used, *about[0][1]])
        for entry, _ in about:
            lone = columns.scored and len(entry.replies) == 1
            yield Scored(entry, places(row, columns, 1)[0]) if lone else entry

    def _note(self, layout: str, row: Row, used: Collection[str]) -> None:
        self.seen[layout] = None
        if len(self.unread) < MOST_UNREAD:
            self.unread |= dict.fromkeys(_unread(row, used))

    def _read(self, row: Row, named: Columns, columns: Columns) -> Reading:
        if columns.chosen or columns.rejected:
            entry, used = shapes.pair(row, columns)
            return "chosen and rejected", [entry], used
        if columns.reply and "replies" not in row.keys() - columns.reply:
            return self._several(row, named, columns)
        if not columns.prompt:
            raise shapes.no_prompt(row)
        if "replies" in row:
            return "Rather's own", [shapes.ours(row, shapes.prompt(row, columns))], [*columns.said, *OURS]
        if (not named.prompt and "context" in row) or (columns.answer and columns.prompt == ("question",)):
            asked = [name for name in PROMPTS[2] if name in row][:1]
            return "questions", [shapes.question(row, columns.answer)], ["context", *asked, *columns.answer]
        prompt = shapes.prompt(row, columns)
        if prompt and prompt[-1]["role"] == "assistant":
            return "conversations", [Entry(prompt[:-1], [shapes.reply(prompt[-1:])])], columns.said
        return "prompts", [Entry(prompt, answers=shapes.answers(row, columns.answer))], [*columns.said, *columns.answer]

    def _several(self, row: Row, named: Columns, columns: Columns) -> Reading:
        """Replies in columns of their own or in a list, with whatever says which is better."""
        cells = _turns(row, columns) if columns.turns else _replies(row, columns.reply)
        entry, used = shapes.sides(row, columns, list(cells.values()))
        prompt, replies, used = entry.prompt, entry.replies, [*used, *columns.reply]
        if columns.scored:
            votes = [places(row, columns, len(replies))]
            entry = Entry.voted(prompt, replies, votes) if len(replies) > 1 else entry
            return "scored replies", [entry], [*used, *columns.score, *columns.rank, *columns.tied]
        if columns.pairs:
            bests = self.winners.of_pairs(row[columns.pairs[0]], len(replies), named)
            return "listed pairs", shapes.paired(prompt, replies, bests), [*used, columns.pairs[0]]
        names = self.winners.columns(row, named, columns.winner) if len(replies) > 1 else []
        cast = [(name, vote) for name in names for vote in self.winners.votes(row, name, list(cells), named)]
        raters, ranks = [name for name, _ in cast], [vote for _, vote in cast]
        apart = len(set(raters)) == len(raters) and (len(names) > 1 or all(map(RATER.fullmatch, names)))
        entry = Entry.voted(prompt, replies, ranks, True, raters if apart else ()) if names else entry
        return "replies and a winner" if names else "replies", [entry], [*used, *names]


def _leads(row: Row, path: str) -> bool:
    with suppress(LookupError):
        follow(row, path)
        return True
    return False


def _replies(row: Row, names: Sequence[str]) -> Row:
    """By the names that a winner may call them. Those in a list have none."""
    cells: Row = {}
    for name in names:
        cell = row[name]
        several = isinstance(cell, Gathered) or (isinstance(cell, list) and all(isinstance(x, str) for x in cell))
        cells |= {f"{name}[{n}]": each for n, each in enumerate(cell)} if several else {name: cell}
    return cells


def _turns(row: Row, columns: Columns) -> Row:
    """Whole conversations, where the prompt and each reply are lists with an element for each turn."""

    def texts(cell: Any) -> list[Any]:
        with suppress(ValueError, TypeError):
            cell = json.loads(cell) if cell.lstrip().startswith('["') or cell.startswith("[null") else cell
        return listed(cell)

    asked, *sides = (
        row[name] if isinstance(row[name], list) else texts(row[name]) for name in (columns.turns[0], *columns.reply)
    )
    if any(len(side) != len(asked) for side in sides):
        raise Unusable("there is not one reply for each turn")
    return {
        name: [
            {"role": role, "content": content}
            for turn in zip(asked, side, strict=True)
            for role, content in zip(("user", "assistant"), turn, strict=True)
        ]
        for name, side in zip(columns.reply, sides, strict=True)
    }


def _described(entry: Entry, row: Row, columns: Columns) -> tuple[Entry, list[str]]:
    """With the row's id, rater, models and tools, and the columns that gave them."""

    def plain(names: Sequence[str]) -> dict[str, list[str]]:
        cells = {name: listed(row[name]) for name in names if row[name] not in (None, "")}
        return {name: list(map(as_text, each)) for name, each in cells.items() if all(map(_is_scalar, each))}

    ids, raters, models = plain(columns.id), plain(columns.rater), plain(columns.model)
    if not entry.ranks or entry.votes or entry.raters or sum(map(len, raters.values())) != 1:
        raters = {}
    if sum(map(len, models.values())) != len(entry.replies):
        models = {}
    nested = (row[name].get("tools") for name in columns.prompt if isinstance(row[name], dict))
    tools = next(filter(None, (*(row[name] for name in columns.tools), *nested)), None)
    entry = replace(
        entry,
        prompt=with_tools(entry.prompt, tools),
        id=" ".join(text for each in ids.values() for text in each),
        raters=entry.raters or [text for each in raters.values() for text in each],
        models=[text for each in models.values() for text in each],
    )
    return entry, [*ids, *raters, *models, *columns.tools]


def _is_scalar(cell: Any) -> bool:
    return isinstance(cell, str | int | float)


def _unread(value: Any, used: Collection[str], column: str = "") -> Iterator[str]:
    """The names of columns, and of their parts as in "prompt.weight"."""
    for part in (each for each in listed(value) if isinstance(each, dict)):
        for name, inner in lowered(part).items():
            within = [path.removeprefix(f"{name}.") for path in used if path.startswith(f"{name}.")]
            if inner in (None, "", [], {}) or (name in WHOLE and (column or name in used)):
                continue
            if name in used:
                yield from _unread(inner, PARTS, column or name)
            elif within:
                yield from _unread(inner, [path.lstrip("0123456789.") for path in within], column or name)
            else:
                yield f"{column}.{name}" if column else name
