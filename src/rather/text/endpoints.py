"""Models behind an OpenAI-compatible API, named as MODEL@URL."""

import json
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

from rather.errors import RatherError, import_extra
from rather.text.calls import arguments_of, with_arguments, written
from rather.text.prompts import Prompt, trimmed, without_tools
from rather.text.sentences import whole

NAME = re.compile(r"(.+?)@(https?://.+)")
URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[^\s@?#]*)?")
OPENAI = "https://api.openai.com/v1"
TIMEOUT, RETRIES = 120, 5  # the client backs off, and heeds Retry-After
HURRIED = 30, 1  # the same, where people are waiting
HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
TOKENS = 1024  # in a reply, unless told otherwise
AT_ONCE = 4
NO_KEY = "none"


def is_endpoint(name: object) -> bool:
    return isinstance(name, str) and bool(NAME.fullmatch(name))


def key_variable(url: str) -> str:
    """Each host has its own, so that no key goes to a host that it was not set for."""
    if urlsplit(url)[:2] == urlsplit(os.environ.get("OPENAI_BASE_URL") or OPENAI)[:2]:
        return "OPENAI_API_KEY"
    return "API_KEY_" + re.sub(r"\W", "_", (urlsplit(url).hostname or "").replace("-", "__")).upper()


class Endpoint:
    """Its key is read from the environment, and is in nothing that is stored or printed."""

    def __init__(self, name: str, tokens: int = TOKENS, temperature: float = 1, hurried: bool = False) -> None:
        self.model, url = NAME.findall(name)[0]
        if not URL.fullmatch(url):
            raise RatherError(
                "An endpoint is MODEL@http://HOST:PORT/v1, with no password or query. Keys come from the environment."
            )
        self._openai, self._url, self._variable = import_extra("openai", "text"), url, key_variable(url)
        self._key = os.environ.get(self._variable, "").strip()
        timeout, retries = HURRIED if hurried else (TIMEOUT, RETRIES)
        hooks = {"request": [] if self._variable == "OPENAI_API_KEY" else [self._without_openais_headers]}
        http = self._openai.DefaultHttpxClient(event_hooks=hooks, follow_redirects=False)
        self._client = self._openai.OpenAI(
            base_url=url, api_key=self._key or NO_KEY, timeout=timeout, max_retries=retries, http_client=http
        )
        # OpenAI's newer models refuse the older name, which is the only one that many other servers know.
        self._options: dict[str, Any] = {"max_completion_tokens" if url.startswith(OPENAI) else "max_tokens": tokens}
        self._options |= {} if temperature == 1 else {"temperature": temperature}

    def replies(self, prompts: Sequence[Prompt], seeds: Sequence[int]) -> list[str]:
        """One that is empty is asked for once more, and may stay so."""
        with ThreadPoolExecutor(AT_ONCE) as threads:
            return list(threads.map(lambda prompt: self._reply(prompt) or self._reply(prompt), prompts))

    def _without_openais_headers(self, request: Any) -> None:
        """The client adds any that the environment has for OpenAI, whoever the host is."""
        for name in set(request.headers) - HEADERS:
            del request.headers[name]
        request.headers["authorization"] = f"Bearer {self._key or NO_KEY}"

    def _reply(self, prompt: Prompt) -> str:
        turns, tools = without_tools(prompt)
        for turn in (turn for turn in turns if "tool_calls" in turn):
            turn["tool_calls"] = [with_arguments(call, json.dumps(arguments_of(call))) for call in turn["tool_calls"]]
        try:
            response = self._client.chat.completions.create(
                model=self.model, messages=turns, **self._options | ({"tools": tools} if tools else {})
            )
            if not response.choices:
                return ""
            message, cut_off = response.choices[0].message, response.choices[0].finish_reason == "length"
            text = trimmed(message.content or message.refusal or "")
            return written(whole(text) if cut_off else text, [call.model_dump() for call in message.tool_calls or []])
        except (self._openai.OpenAIError, AttributeError, TypeError, ValueError, KeyError) as error:
            raise RatherError(f"{self.model} at {self._url} {self._cause(error)}") from None

    def _cause(self, error: Exception) -> str:
        status, said = getattr(error, "status_code", None), str(error).replace(self._key or "\0", "…")[:300]
        if status in (401, 403):  # whose message may quote part of the key
            return f"refused the key. Set {self._variable} in the environment."
        if status == 429:
            return f"is over its rate limit or its quota, even after waiting: {said}"
        if isinstance(error, self._openai.APITimeoutError):
            return f"gave no reply within {self._client.timeout} s, in {self._client.max_retries + 1} tries."
        if isinstance(error, self._openai.APIConnectionError):
            return "cannot be reached. Check the address, and that the server is running."
        return f"failed: {said}" if status else "did not reply as OpenAI's API does. Such an address often ends in /v1."
