"""A prompt is a list of messages. It may be given as one, as a plain string or as an hh-rlhf transcript."""

import re
from typing import Any, TypeAlias, TypedDict

from rather.errors import RatherError


class Message(TypedDict):
    """One turn of a conversation."""

    role: str
    content: str


Prompt: TypeAlias = list[Message]
PromptLike: TypeAlias = str | Prompt

ROLES = {"human": "user", "prompter": "user", "gpt": "assistant", "bot": "assistant", "developer": "system"}
SPEAKERS = {"user": "Human", "assistant": "Assistant"}
TURN = re.compile(r"(?:^\s*|\n\n)(Human|Assistant): ?")
CALLS = ("tool_calls", "function_call")


class Unusable(RatherError):
    """Why a row is left out."""


def as_prompt(given: Any) -> Prompt:
    turns = as_messages(given)
    return turns[:-1] if turns and turns[-1] == {"role": "assistant", "content": ""} else turns


def as_messages(given: Any) -> Prompt:
    if isinstance(given, list | dict):
        return list(map(_message, given if isinstance(given, list) else [given]))
    if not is_transcript(text := as_text(given)):
        return [{"role": "user", "content": text}]
    parts = TURN.split(text)[1:]
    return [_message({"role": role, "content": said}) for role, said in zip(parts[::2], parts[1::2], strict=True)]


def is_transcript(text: str) -> bool:
    return text.lstrip().startswith("Human:")


def as_text(value: Any) -> str:
    """JSON's numbers and booleans are text that lost its quotes."""
    if isinstance(value, list) and all(isinstance(part, dict) and "text" in part for part in value):
        return "\n".join(as_text(part["text"]) for part in value)  # OpenAI's parts
    if value is None or isinstance(value, list | dict | bytes):
        raise Unusable(f"text is missing, or is not text ({value!r:.40})")
    text = str(value).lower() if isinstance(value, bool) else trimmed(str(value).replace("\r\n", "\n"))
    if re.search("[\ud800-\udfff]", text):
        raise Unusable("the text holds half a character")
    return text


def trimmed(text: str) -> str:
    """Without the space round it, but for the first line's indent. A lone space only parts a text from its prompt."""
    rest = text.lstrip()
    indent = text[: len(text) - len(rest)].rpartition("\n")[2]
    return (indent + rest if indent != " " and not indent.strip(" \t") else rest).rstrip()


def transcript(turns: Prompt) -> str:
    return "".join(f"\n\n{SPEAKERS.get(turn['role'], turn['role'].title())}: {turn['content']}" for turn in turns)


def as_reply(turns: Prompt) -> str:
    """All that follows a prompt. Nearly always that is one turn."""
    return trimmed(turns[0]["content"] + transcript(turns[1:])) if turns else ""


def plain(prompt: Prompt) -> str:
    """For a model with no chat template. A lone turn stands as it is, for the model to continue."""
    return prompt[0]["content"] if len(prompt) == 1 else f"{transcript(prompt)}\n\nAssistant:".lstrip()


def _message(given: Any) -> Message:
    if not isinstance(given, dict) or not given.keys() & {"role", "from"}:
        raise Unusable(f"a message needs a role and its content ({given!r:.40})")
    role = as_text(given.get("role", given.get("from"))).strip().lower()
    content = given.get("content", given.get("value", given.get("text")))
    if content is None and (calls := [name for name in CALLS if given.get(name)]):
        raise Unusable(f"a message has only {calls[0]}, and Rather reads only text")
    return {"role": ROLES.get(role, role), "content": as_text(content)}
