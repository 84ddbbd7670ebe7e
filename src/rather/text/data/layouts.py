"""From one row, in whichever layout, to its entries."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, TypeAlias

from rather.text.data.columns import Columns
from rather.text.data.entries import Entry
from rather.text.prompts import Prompt, Unusable, as_messages, as_prompt, as_reply, as_text, is_transcript

Row: TypeAlias = dict[str, Any]
Found: TypeAlias = Iterator[Entry | Unusable]
TIES = ("tie", "equal", "both", "same", "draw", "neither", "tie (bothbad)")


class Layouts:
    def __init__(self, named: Columns) -> None:
        self._named = named
        self._numbers: set[int] = set()  # that winner columns have held

    @property
    def ambiguous(self) -> bool:
        """Whether 0 may have meant the first reply, and not a tie."""
        return not self._named.first and 0 in self._numbers and max(self._numbers) < 2

    def entries(self, row: Row) -> Found:
        row = {str(name).strip().lower(): _structured(value) for name, value in row.items()}
        if isinstance(row.get("prompt"), dict) and "replies" in row["prompt"]:
            yield from list(_tree(row["prompt"], [])) or [Unusable("the tree has no ranked replies")]
        elif "paragraphs" in row:
            yield from (
                _question(each | {"context": part["context"]}) for part in row["paragraphs"] for each in part["qas"]
            )
        elif "annotations" in row and isinstance(row.get("data"), dict):
            yield self._entry(_label_studio(row), Columns(winner=("annotations",)))
        else:
            yield self._entry(row, Columns())

    def _entry(self, row: Row, fixed: Columns) -> Entry:
        if missing := self._named.names - row.keys():
            raise Unusable(f"it has no {min(missing)}, but {', '.join(row):.120}")
        columns = self._named.among(row).model_copy(update=fixed.model_dump(exclude_unset=True))
        if columns.chosen or columns.rejected:
            return _pair(row, columns)
        if "replies" in row:
            prompt, replies = _prompt(row, columns), list(map(as_text, _listed(row["replies"])))
            votes = row.get("votes", [row["ranks"]] if row.get("ranks") else None)
            return (
                Entry(prompt, replies)
                if votes is None
                else Entry.voted(prompt, replies, [list(map(float, each)) for each in votes])
            )
        if columns.reply:
            prompt, replies = _prompt(row, columns), [_reply(row[name]) for name in columns.reply]
            cast = _selections(row) or [each for name in columns.winner for each in _listed(row[name])]
            if len(replies) < 2 or not (columns.winner or cast):
                return Entry(prompt, replies)
            return Entry.voted(
                prompt, replies, [self._vote(each, columns.reply) for each in cast if each not in (None, "")]
            )
        if columns.answer and not self._named.prompt and row.keys() & {"question", "context"}:
            return _question(row, columns.answer)
        if not columns.prompt:
            raise Unusable(f"its columns ({', '.join(row):.120}) are in no layout that Rather knows. Use --columns")
        return Entry(
            _prompt(row, columns), answers=_answers([row[name] for name in columns.answer]) if columns.answer else None
        )

    def _vote(self, cast: Any, replies: Sequence[str]) -> list[float]:
        word = as_text(cast["selected"] if isinstance(cast, dict) else cast).lower()
        if number := re.fullmatch(r"(\d{1,2})([.,]0+)?", word):
            self._numbers.add(int(number[1]))
            best = int(number[1]) - (self._named.first or (1,))[0]
        else:
            ways = [
                (name, letter, f"model_{letter}", side)
                for name, letter, side in zip(replies, "abcdef", ["left", "right", *[""] * 4], strict=False)
            ]
            best = -1 if word in TIES else next((n for n, names in enumerate(ways) if word in names), len(replies))
        if not -1 <= best < len(replies):
            raise Unusable(f"the winner {word!r:.30} is none of 1, 2, A, B, left, right, 0 and tie")
        return [best not in (-1, n) for n in range(len(replies))]


def _pair(row: Row, columns: Columns) -> Entry:
    if not (columns.chosen and columns.rejected):
        raise Unusable("it lacks a chosen or a rejected reply")
    sides = [row[columns.chosen[0]], row[columns.rejected[0]]]
    if all(isinstance(side, list) or is_transcript(str(side)) for side in sides):
        turns = list(map(as_messages, sides))
        if all(each and each[0]["role"] != "assistant" for each in turns):
            return _diverging(turns)
    if columns.prompt:
        return Entry(_prompt(row, columns), list(map(_reply, sides)), [0, 1])
    if any(isinstance(value, str) and " " in value and value not in sides for value in row.values()):
        raise Unusable("no column is known to be the prompt. Use --columns")
    texts = list(map(as_text, sides))
    words = zip(*(text.split(" ")[:-1] for text in texts), strict=False)
    shared = " ".join(word for word, _ in takewhile(lambda pair: pair[0] == pair[1], words))
    return Entry(as_prompt(shared), [text[len(shared) :].strip() for text in texts], [0, 1])


def _diverging(sides: list[Prompt]) -> Entry:
    """Two whole conversations. The prompt ends at the last shared turn that both answer."""
    cut = 0
    for index, (first, second) in enumerate(zip(*sides, strict=False)):
        cut = index if first["role"] == second["role"] == "assistant" else cut
        if first != second:
            break
    return Entry(sides[0][:cut], [as_reply(side[cut:]) for side in sides], [0, 1])


def _prompt(row: Row, columns: Columns) -> Prompt:
    turns: Prompt = []
    for name in (name for name in columns.prompt if row[name] not in (None, "")):
        given = row[name].get("messages", row[name]) if isinstance(row[name], dict) else row[name]
        more = as_prompt([{"role": "system", "content": given}] if name == "system" else given)
        if turns and turns[-1]["role"] == "user" and isinstance(given, str):
            more[0]["content"] = f"{turns.pop()['content']}\n\n{more[0]['content']}"  # an instruction and its input
        turns += more
    return turns


def _reply(given: Any) -> str:
    return as_reply(as_messages(given)) if isinstance(given, list | dict) else as_text(given)


def _tree(message: Row, before: Prompt) -> Found:
    """Open Assistant's."""
    prompt, replies = (
        before + as_messages(message),
        [each for each in message.get("replies") or [] if not each.get("deleted")],
    )
    ranked = [each for each in replies if each["role"] == "assistant" and each.get("rank") is not None]
    if len(ranked) > 1:
        try:
            yield Entry.voted(prompt, [as_text(each["text"]) for each in ranked], [[each["rank"] for each in ranked]])
        except Unusable as reason:
            yield reason
    for reply in replies:
        yield from _tree(reply, prompt)


def _label_studio(task: Row) -> Row:
    kept = [each for each in task["annotations"] if not each.get("was_cancelled")]
    choices = [result["value"].get("selected") for each in kept for result in each["result"]]
    return {name.lower(): value for name, value in task["data"].items()} | {
        "annotations": [each for each in choices if each != "none"]
    }


def _selections(row: Row) -> list[Any]:
    """Label Studio's flat exports have the choice under whatever name its control had, and the rater's id beside it."""
    return [each for value in row.values() for each in _listed(value) if isinstance(each, dict) and "selected" in each]


def _question(row: Row, answers: Sequence[str] = ("answers",)) -> Entry:
    """SQuAD's or TriviaQA's, in the form that a model with no chat template can continue."""
    parts = [as_text(row["context"])] if row.get("context") else []
    parts += [f"Question: {as_text(row['question'])}\nAnswer:"] if row.get("question") else []
    return Entry([{"role": "user", "content": "\n\n".join(parts)}], answers=_answers([row[name] for name in answers]))


def _answers(given: Any) -> list[str]:
    if isinstance(given, dict):
        return _answers([given[name] for name in ("text", "value", "aliases") if name in given])
    if isinstance(given, list):
        return list(dict.fromkeys(answer for each in given for answer in _answers(each)))
    return [] if given in (None, "") else [as_text(given)]


def _structured(value: Any) -> Any:
    """A table's cell holds messages as JSON."""
    if isinstance(value, str) and re.match(r'\[?\s*\{\s*"(role|content|from|selected)"', value):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
