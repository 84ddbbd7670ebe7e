"""Entries from the parts of a row, once it is known which part is which."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, takewhile
from typing import Any

from rather.text.data.columns import PROMPTS, Columns
from rather.text.data.entries import Entry
from rather.text.data.paths import Row, listed, lowered
from rather.text.data.winners import TIE
from rather.text.prompts import Prompt, Unusable, as_messages, as_prompt, as_reply, as_text, is_transcript, trimmed


def ours(row: Row, prompt: Prompt) -> Entry:
    replies, votes = list(map(as_text, listed(row["replies"]))), row.get("votes")
    if row.get("ranks") is None and votes is None:
        return Entry(prompt, replies)
    votes = [list(map(float, each)) for each in votes or filter(None, [row.get("ranks")])]
    raters = list(map(as_text, listed(row.get("raters") or [])))
    return Entry.voted(prompt, replies, votes, bool(row.get("best_only")), raters)


def pair(row: Row, columns: Columns) -> tuple[Entry, list[str]]:
    """With the columns that it read."""
    if not (columns.chosen and columns.rejected):
        raise Unusable("it lacks a chosen or a rejected reply")
    names = [columns.chosen[0], columns.rejected[0]]
    cells = [row[name] for name in names]
    if columns.prompt or _conversations(cells):
        entry, used = sides(row, columns, cells)
        return Entry(entry.prompt, entry.replies, [0, 1]), [*names, *used]
    known = {*names, *columns.id, *columns.model, *columns.system}
    if any(isinstance(value, str) and value not in (*cells, "") for name, value in row.items() if name not in known):
        raise Unusable("no column is known to be the prompt. Use --columns")
    texts = list(map(as_text, cells))
    words = zip(*(text.split(" ")[:-1] for text in texts), strict=False)
    shared = " ".join(word for word, _ in takewhile(lambda pair: pair[0] == pair[1], words)).rstrip()
    replies = [trimmed(text[len(shared) :]) for text in texts]
    return Entry(_system(row, columns) + as_prompt(shared), replies, [0, 1]), [*names, *columns.system]


def sides(row: Row, columns: Columns, cells: Sequence[Any]) -> tuple[Entry, list[str]]:
    """Of replies, or of whole conversations. Their prompt ends at the last shared turn that all answer."""
    if not (turns := _conversations(cells)):
        if not columns.prompt:
            raise no_prompt(row)
        return Entry(prompt(row, columns), list(map(reply, cells))), list(columns.said)
    turns, cut = [each if each[0]["role"] == "system" else _system(row, columns) + each for each in turns], 0
    for index, together in enumerate(zip(*turns, strict=False)):
        cut = index if all(turn["role"] == "assistant" for turn in together) else cut
        if together.count(together[0]) < len(together):
            break
    return Entry(turns[0][:cut], [as_reply(each[cut:]) for each in turns]), [*columns.system, *columns.turns]


def paired(prompt: Prompt, replies: list[str], bests: Sequence[int]) -> list[Entry]:
    """From the winner of each pair in turn: one ranking if they make one, or else the pairs."""
    verdicts = dict(zip(combinations(range(len(replies)), 2), bests, strict=True))
    losses = [sum(best != TIE and two[1 - best] == n for two, best in verdicts.items()) for n in range(len(replies))]
    if all(best == (TIE if losses[i] == losses[j] else losses[i] > losses[j]) for (i, j), best in verdicts.items()):
        return [Entry.voted(prompt, replies, [losses])]
    distinct = ((i, j, best) for (i, j), best in verdicts.items() if replies[i] != replies[j])
    return [Entry(prompt, [replies[i], replies[j]], [int(best == 1), int(best == 0)]) for i, j, best in distinct]


def prompt(row: Row, columns: Columns) -> Prompt:
    turns: Prompt = []
    for name in (name for name in columns.prompt if row[name] not in (None, "")):
        given = row[name].get("messages", row[name]) if isinstance(row[name], dict) else row[name]
        more = as_prompt([{"role": "system", "content": given}] if name == "system" else given)
        if turns and turns[-1]["role"] == "user" and isinstance(given, str):
            more[0]["content"] = f"{turns.pop()['content']}\n\n{more[0]['content']}"  # an instruction and its input
        turns += more
    system = _system(row, columns)
    return turns if not turns or turns[:1] == system else system + turns


def reply(given: Any) -> str:
    return as_reply(as_messages(given)) if isinstance(given, list | dict) else as_text(given)


def tree(message: Row, before: Prompt) -> Iterator[Entry | Unusable]:
    """Open Assistant's."""
    turns = before + as_messages(message)
    replies = [each for each in message.get("replies") or [] if not each.get("deleted")]
    ranked = [each for each in replies if each["role"] == "assistant" and each.get("rank") is not None]
    if len(ranked) > 1:
        texts, ranks = ([each[name] for each in ranked] for name in ("text", "rank"))
        yield attempt(ours, {"replies": texts, "ranks": ranks}, turns)
    for each in replies:
        yield from tree(each, turns)


def question(row: Row, names: Sequence[str] = ("answers",)) -> Entry:
    """SQuAD's or TriviaQA's, in the form that a model with no chat template can continue."""
    parts = [as_text(row["context"])] if row.get("context") else []
    parts += [f"Question: {as_text(row[name])}\nAnswer:" for name in PROMPTS[2] if name in row][:1]
    return Entry([{"role": "user", "content": "\n\n".join(parts)}], answers=answers(row, names))


def answers(row: Row, names: Sequence[str]) -> list[str] | None:
    def texts(given: Any) -> Iterator[str]:
        if isinstance(given, dict):
            given = [lowered(given).get(name) for name in ("text", "value", "aliases")]
        if isinstance(given, list):
            yield from (text for each in given for text in texts(each))
        elif given not in (None, ""):
            yield as_text(given)

    return list(dict.fromkeys(texts([row[name] for name in names]))) if names else None


def no_prompt(row: Row) -> Unusable:
    return Unusable(f"none of its columns ({', '.join(row):.120}) is known to be the prompt. Use --columns")


def attempt(make: Callable[..., Entry], *arguments: Any) -> Entry | Unusable:
    """So that one bad part of a row does not take the rest with it."""
    try:
        return make(*arguments)
    except Unusable as reason:
        return reason


def _system(row: Row, columns: Columns) -> Prompt:
    return as_messages([{"role": "system", "content": row[name]} for name in columns.system if row[name]])


def _conversations(cells: Sequence[Any]) -> list[Prompt]:
    """None, unless each of them is a whole one."""
    turns = [as_messages(cell) if isinstance(cell, list) or is_transcript(str(cell)) else [] for cell in cells]
    return turns if all(each and each[0]["role"] != "assistant" for each in turns) else []
