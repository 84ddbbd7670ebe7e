"""From one row, in whichever layout, to its entries."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any, TypeAlias

from rather.text.data.columns import PROMPTS, Columns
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
        row = _lowered(row)
        if isinstance(row.get("prompt"), dict) and "replies" in row["prompt"]:
            yield from list(_tree(row["prompt"], [])) or [Unusable("the tree has no ranked replies")]
        elif "paragraphs" in row:
            for part in row["paragraphs"]:
                yield from (_attempt(_question, each | {"context": part["context"]}) for each in part["qas"])
        else:
            yield self._entry(_label_studio(row) if "annotations" in row and "data" in row else row)

    def _entry(self, row: Row) -> Entry:
        if missing := self._named.names - row.keys():
            raise Unusable(f"it has no {min(missing)}, but {', '.join(row):.120}")
        columns = self._named.among(row)
        if columns.chosen or columns.rejected:
            return _pair(row, columns)
        if not columns.prompt:
            raise Unusable(f"none of its columns ({', '.join(row):.120}) is known to be the prompt. Use --columns")
        if "replies" in row:
            return _ours(row, _prompt(row, columns))
        if columns.reply:
            return self._voted(row, columns)
        if (not self._named.prompt and "context" in row) or (columns.answer and columns.prompt == ("question",)):
            return _question(row, columns.answer)
        prompt = _prompt(row, columns)
        if prompt and prompt[-1]["role"] == "assistant":
            return Entry(prompt[:-1], [prompt[-1]["content"]])
        return Entry(prompt, answers=_answers(row, columns.answer))

    def _voted(self, row: Row, columns: Columns) -> Entry:
        prompt, replies = _prompt(row, columns), [_reply(row[name]) for name in columns.reply]
        cast = _selections(row) or [each for name in columns.winner for each in _listed(row[name])]
        if len(replies) < 2 or not (columns.winner or cast):
            return Entry(prompt, replies)
        votes = [self._vote(each, columns.reply) for each in cast if each not in (None, "")]
        return Entry.voted(prompt, replies, votes)

    def _vote(self, cast: Any, replies: Sequence[str]) -> list[float]:
        word = as_text(cast["selected"] if isinstance(cast, dict) else cast).lower()
        if number := re.fullmatch(r"(\d{1,2})([.,]0+)?", word):
            (first, *_) = self._named.first or [0 if replies[0].endswith("0") else 1]
            self._numbers |= {int(number[1])} if first else set()
            best = int(number[1]) - first
        else:
            ways = (replies, "abcdef", ["model_a", "model_b"], ["left", "right"])
            best = -1 if word in TIES else next((way.index(word) for way in ways if word in list(way)), len(replies))
        if not -1 <= best < len(replies):
            raise Unusable(f"the winner {word!r:.30} is none of 1, 2, A, B, left, right, 0 and tie")
        return [best not in (-1, n) for n in range(len(replies))]


def _ours(row: Row, prompt: Prompt) -> Entry:
    replies, votes = list(map(as_text, _listed(row["replies"]))), row.get("votes")
    if row.get("ranks") is None and votes is None:
        return Entry(prompt, replies)
    votes = votes or filter(None, [row.get("ranks")])
    return Entry.voted(prompt, replies, [list(map(float, each)) for each in votes])


def _pair(row: Row, columns: Columns) -> Entry:
    if not (columns.chosen and columns.rejected):
        raise Unusable("it lacks a chosen or a rejected reply")
    sides = [row[columns.chosen[0]], row[columns.rejected[0]]]
    if all(isinstance(side, list) or is_transcript(str(side)) for side in sides):
        turns = list(map(as_messages, sides))
        if all(each and each[0]["role"] != "assistant" for each in turns):
            system = _prompt(row, Columns(prompt=("system",))) if "system" in columns.prompt else []
            return _diverging([each if each[0]["role"] == "system" else system + each for each in turns])
    if columns.prompt:
        return Entry(_prompt(row, columns), list(map(_reply, sides)), [0, 1])
    if any(isinstance(value, str) and value not in (*sides, "") for name, value in row.items() if name != "id"):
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
    prompt = before + as_messages(message)
    replies = [each for each in message.get("replies") or [] if not each.get("deleted")]
    ranked = [each for each in replies if each["role"] == "assistant" and each.get("rank") is not None]
    if len(ranked) > 1:
        yield _attempt(
            _ours, {"replies": [each["text"] for each in ranked], "ranks": [each["rank"] for each in ranked]}, prompt
        )
    for reply in replies:
        yield from _tree(reply, prompt)


def _label_studio(task: Row) -> Row:
    kept = [each for each in task["annotations"] if not each.get("was_cancelled")]
    choices = [result["value"].get("selected") for each in kept for result in each["result"]]
    return _lowered(task["data"]) | {"winner": [each for each in choices if each != "none"]}


def _selections(row: Row) -> list[Any]:
    """Label Studio's flat exports have the choice under whatever name its control had."""
    return [each for value in row.values() for each in _listed(value) if isinstance(each, dict) and "selected" in each]


def _question(row: Row, answers: Sequence[str] = ("answers",)) -> Entry:
    """SQuAD's or TriviaQA's, in the form that a model with no chat template can continue."""
    parts = [as_text(row["context"])] if row.get("context") else []
    parts += [f"Question: {as_text(row[name])}\nAnswer:" for name in PROMPTS[3] if name in row][:1]
    return Entry([{"role": "user", "content": "\n\n".join(parts)}], answers=_answers(row, answers))


def _answers(row: Row, names: Sequence[str]) -> list[str] | None:
    def texts(given: Any) -> Iterator[str]:
        if isinstance(given, dict):
            given = [_lowered(given).get(name) for name in ("text", "value", "aliases")]
        if isinstance(given, list):
            yield from (text for each in given for text in texts(each))
        elif given not in (None, ""):
            yield as_text(given)

    return list(dict.fromkeys(texts([row[name] for name in names]))) if names else None


def _attempt(make: Callable[..., Entry], *arguments: Any) -> Entry | Unusable:
    """So that one bad part of a row does not take the rest with it."""
    try:
        return make(*arguments)
    except Unusable as reason:
        return reason


def _lowered(row: Row) -> Row:
    return {str(name).strip().lower(): value for name, value in row.items()}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
