"""From one row, in whichever layout, to its entries."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, TypeAlias

from rather.text.data.columns import PROMPTS, RATER, RATER_IDS, Columns
from rather.text.data.entries import Entry
from rather.text.data.winners import Winners, listed, thumbs
from rather.text.prompts import Prompt, Unusable, as_messages, as_prompt, as_reply, as_text, is_transcript, trimmed

Row: TypeAlias = dict[str, Any]
Found: TypeAlias = Iterator[Entry | Unusable]
Reading: TypeAlias = tuple[Entry, Sequence[str]]  # with the columns that it came from
OURS = ("replies", "ranks", "votes", "best_only", "raters")
MOST_UNREAD = 1000  # names that are kept
# What is read within a column: of a message, of a tree, of a selection, and of a question.
PARTS = {"messages", "role", "from", "content", "value", "text", "type", "replies", "rank", "deleted", "selected"}
PARTS |= {"qas", "context", "question", "answers", "aliases"}


class Layouts:
    """Reads the rows of one file. `unread` gathers the columns that held something, and went into no entry."""

    def __init__(self, named: Columns) -> None:
        self._named, self.winners = named, Winners(named)
        self.unread: dict[str, None] = {}

    def entries(self, row: Row) -> Found:
        row = _lowered(row)
        if isinstance(row.get("prompt"), dict) and "replies" in row["prompt"]:
            self._note_unread(row, ["prompt"])
            yield from list(_tree(row["prompt"], [])) or [Unusable("the tree has no ranked replies")]
        elif "paragraphs" in row:
            self._note_unread(row, ["paragraphs"])
            for part in row["paragraphs"]:
                yield from (_attempt(_question, each | {"context": part["context"]}) for each in part["qas"])
        else:
            row = _label_studio(row) if "annotations" in row and "data" in row else row
            entry, used = self._entry(row)
            if len(entry.replies) == 1 and (liked := thumbs(row, self._named.among(row).winner)):
                entry, used = replace(entry, label=all(liked.values())), [*used, *liked]
            ids = [
                name
                for name in RATER_IDS
                if name not in used and isinstance(row.get(name), str | int) and row[name] != ""
            ]
            if ids and entry.ranks and not (entry.votes or entry.raters):
                entry, used = replace(entry, raters=[as_text(row[ids[0]])]), [*used, ids[0]]
            said = [turn["content"] for turn in entry.prompt]
            self._note_unread({name: value for name, value in row.items() if value not in said}, used)
            yield entry

    def _note_unread(self, row: Row, used: Collection[str]) -> None:
        if len(self.unread) < MOST_UNREAD:
            self.unread |= dict.fromkeys(_unread(row, used))

    def _entry(self, row: Row) -> Reading:
        if missing := self._named.names - row.keys():
            raise Unusable(f"it has no {min(missing)}, but {', '.join(row):.120}")
        columns = self._named.among(row)
        if columns.chosen or columns.rejected:
            return _pair(row, columns)
        if not columns.prompt:
            raise Unusable(f"none of its columns ({', '.join(row):.120}) is known to be the prompt. Use --columns")
        if "replies" in row:
            return _ours(row, _prompt(row, columns)), [*columns.prompt, *OURS]
        if columns.reply:
            return self._voted(row, columns)
        if (not self._named.prompt and "context" in row) or (columns.answer and columns.prompt == ("question",)):
            asked = [name for name in PROMPTS[3] if name in row][:1]
            return _question(row, columns.answer), ["context", *asked, *columns.answer]
        prompt = _prompt(row, columns)
        if prompt and prompt[-1]["role"] == "assistant":
            return Entry(prompt[:-1], [prompt[-1]["content"]]), columns.prompt
        return Entry(prompt, answers=_answers(row, columns.answer)), [*columns.prompt, *columns.answer]

    def _voted(self, row: Row, columns: Columns) -> Reading:
        prompt, replies = _prompt(row, columns), [_reply(row[name]) for name in columns.reply]
        names = self.winners.columns(row, columns.winner) if len(replies) > 1 else []
        cast = [(name, vote) for name in names for vote in self.winners.votes(row, name, columns.reply)]
        raters, votes = [name for name, _ in cast], [vote for _, vote in cast]
        named = len(set(raters)) == len(raters) and (len(names) > 1 or all(map(RATER.fullmatch, names)))
        entry = Entry.voted(prompt, replies, votes, True, raters if named else ()) if names else Entry(prompt, replies)
        return entry, [*columns.prompt, *columns.reply, *names]


def _unread(value: Any, used: Collection[str], column: str = "") -> Iterator[str]:
    """The names of columns, and of their parts as in "prompt.tool_calls"."""
    for part in (each for each in listed(value) if isinstance(each, dict)):
        for name, inner in part.items():
            if name.lower() not in used and inner not in (None, "", [], {}):
                yield f"{column}.{name}" if column else name
            elif isinstance(inner, list | dict):
                yield from _unread(inner, PARTS, column or name)


def _ours(row: Row, prompt: Prompt) -> Entry:
    replies, votes = list(map(as_text, listed(row["replies"]))), row.get("votes")
    if row.get("ranks") is None and votes is None:
        return Entry(prompt, replies)
    votes = [list(map(float, each)) for each in votes or filter(None, [row.get("ranks")])]
    raters = list(map(as_text, listed(row.get("raters") or [])))
    return Entry.voted(prompt, replies, votes, bool(row.get("best_only")), raters)


def _pair(row: Row, columns: Columns) -> Reading:
    if not (columns.chosen and columns.rejected):
        raise Unusable("it lacks a chosen or a rejected reply")
    used = [columns.chosen[0], columns.rejected[0]]
    sides = [row[name] for name in used]
    if all(isinstance(side, list) or is_transcript(str(side)) for side in sides):
        turns = list(map(as_messages, sides))
        if all(each and each[0]["role"] != "assistant" for each in turns):
            system = _prompt(row, Columns(prompt=("system",))) if "system" in columns.prompt else []
            return _diverging([each if each[0]["role"] == "system" else system + each for each in turns]), used
    if columns.prompt:
        return Entry(_prompt(row, columns), list(map(_reply, sides)), [0, 1]), [*used, *columns.prompt]
    if any(isinstance(value, str) and value not in (*sides, "") for name, value in row.items() if name != "id"):
        raise Unusable("no column is known to be the prompt. Use --columns")
    texts = list(map(as_text, sides))
    words = zip(*(text.split(" ")[:-1] for text in texts), strict=False)
    shared = " ".join(word for word, _ in takewhile(lambda pair: pair[0] == pair[1], words)).rstrip()
    return Entry(as_prompt(shared), [trimmed(text[len(shared) :]) for text in texts], [0, 1]), used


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
    """As its flat export has it, with a column for each control."""
    data, controls = _lowered(task["data"]), {"winner": list[Any]()}
    for result in (
        result for each in task["annotations"] if not each.get("was_cancelled") for result in each["result"]
    ):
        name = result.get("from_name", "winner").lower()
        controls.setdefault(f"annotations.{name}" if name in data else name, []).append(result["value"])
    return {"predictions": task.get("predictions")} | data | controls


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
