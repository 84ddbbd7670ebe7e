"""Puts replies on the rating page, and keeps people's answers."""

import os
import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from threading import Event
from typing import Any, Literal

import numpy as np
from pydantic import Field

from rather.api.display import Display
from rather.api.hints import page_options, shell
from rather.api.interrupts import deferred_interrupt
from rather.api.lingering import linger
from rather.api.text.commands import inference_settings
from rather.api.text.train import reward_of
from rather.errors import RatherError
from rather.feedback.store import Store
from rather.runs.folder import PathLike, Progress, RunFolder
from rather.settings import Settings, stated
from rather.text.data.entries import Entry
from rather.text.data.reader import ColumnsLike, read
from rather.text.distributed import Distributed
from rather.text.policy import LanguagePolicy
from rather.text.reward_model import Reward
from rather.text.selection import Chooser
from rather.web.address import Address
from rather.web.server import serve
from rather.web.site import Site

KIND = "text-labels"
MORE = 50  # labels, unless a total is given
MOST_SHOWN = 6
SPARE = 3  # queries kept ready
OUTSTANDING = " It ends when the open queries are answered, some by a second rater, or when you press Ctrl-C."


class LabelSettings(Settings):
    """What raters are asked, and how many answers are wanted."""

    ask: str = Field("", max_length=500)
    instructions: str = Field("", max_length=20_000)
    labels: int = Field(MORE, ge=1, le=1_000_000)
    answer: Literal["choice", "ranking"] = "choice"
    k: int = Field(2, ge=2, le=MOST_SHOWN)
    overlap: float = Field(0.1, ge=0, le=1)
    lease_seconds: float = Field(600, gt=0)


def label(
    data: PathLike,
    *,
    model: PathLike | None = None,
    reward: PathLike | Reward | None = None,
    out: PathLike | None = None,
    columns: ColumnsLike = None,
    device: str = "auto",
    port: int | None = None,
    host: str | None = None,
    public_url: str | None = None,
    no_browser: bool = False,
    quiet: bool = False,
    keep_serving: bool = False,
    **settings: Any,
) -> Path:
    """Asks about the replies in `data`, or about `model`'s replies to its prompts, until there are `labels` in all.

    Returns the folder of labels, which any command reads as data. Name it as `out` to add to it.
    With `keep_serving` it returns only once the page is closed, so that the last answers can still be changed.
    """
    given = stated({name: settings.pop(name, None) for name in LabelSettings.model_fields})
    earlier, display = _earlier(RunFolder(out)) if out else {}, Display(quiet)
    asking, chosen = LabelSettings.parse(earlier | given), inference_settings(model, settings, reward)
    address, device = Address(host, port, public_url, not no_browser), Distributed(device).device
    entries = list(read(data, columns, Display(quiet=False).say))
    if not model:
        asking = _for_replies_in(entries, asking, "k" in earlier | given, data)
    reward_model = reward_of(reward, chosen, device) if reward else None
    policy = LanguagePolicy.load(os.fspath(model), chosen, device) if model else None
    with ExitStack() as stack:
        socket = stack.enter_context(address.listen())
        folder = RunFolder(out) if out else RunFolder.numbered(KIND)
        stack.enter_context(folder.training())
        with nullcontext() if earlier else folder.starting():
            store = stack.enter_context(Store(folder.store, create=not earlier))
            folder.write_manifest({"kind": KIND, "config": asking.model_dump()})
        folder.write_progress(Progress(labels=store.label_count(), total_labels=asking.labels))
        interrupted = stack.enter_context(deferred_interrupt())
        asked = {frozenset(store.query(n + 1).items) for n in range(store.query_count())}
        chooser, rng, store.done = Chooser(asking.k, reward_model, asked), np.random.default_rng(len(asked)), False
        groups = chooser.from_policy(entries, policy, rng) if policy else chooser.from_file(entries)
        again = {"model": model, "reward": reward, "columns": columns, **settings, **page_options(address, socket)}
        commands = _commands(data, folder, again)
        with serve(folder, store, address, socket, training=True, commands=commands) as site:
            opened_at = store.revision
            while True:
                with display:
                    ended_at = _collect(folder, store, groups, asking, interrupted, display)
                if not (keep_serving and _awaits_change(site, ended_at, ended_at == opened_at, interrupted, display)):
                    break
        display.say(f"{store.label_count()} answers are saved.")
        for purpose, line in commands.items():
            display.say(f"{purpose}: {line}")
    return folder.path


def _earlier(folder: RunFolder) -> dict[str, Any]:
    if folder.holds_run and (manifest := folder.read_manifest())["kind"] == KIND:
        with Store(folder.store) as store:
            count, total = store.label_count(), manifest["config"]["labels"]
        return dict(manifest["config"], labels=total if count < total else count + MORE)
    folder.check_unused()
    return {}


def _for_replies_in(entries: Sequence[Entry], asking: LabelSettings, k_is_set: bool, data: PathLike) -> LabelSettings:
    """A query has all of a row's replies, unless k is set. It says so where some are not shown."""
    counts = [len(set(entry.replies)) for entry in entries]
    if max(counts) < 2:
        raise RatherError(f"{data} has no replies to compare. Add --model, to sample some.")
    most = min(max(counts), MOST_SHOWN)
    k = asking.k if k_is_set else most
    if crowded := sum(count > k for count in counts):
        remedy = f"Add --k {most} to show more." if k < most else "Split those rows to show the others."
        Display(quiet=False).say(f"Only {k} replies are shown of {crowded:,} rows that have more. {remedy}")
    return asking.model_copy(update={"k": k})


def _commands(data: PathLike, folder: RunFolder, options: dict[str, Any]) -> dict[str, str]:
    """What can be run next. Going on takes a line of Python if an option is something that no flag can give."""
    path, options = str(folder.path), stated(options)
    fits = all(isinstance(value, str | int | float | os.PathLike) for value in (data, *options.values()))
    if fits and "prompt_tokens" not in options:
        flags = {f"--{name.replace('_', '-')}": value for name, value in options.items() if value is not False}
        words = [str(word) for pair in flags.items() for word in pair if word is not True]
        again = shell(["rather", "text", "label", os.fspath(data), "--out", path, *words])
    else:
        again = f"rather.text.label(..., out={path!r})"
    return {
        "To go on": again,
        "To fit a reward": shell(["rather", "text", "reward", path]),
        "To print the answers": shell(["rather", "text", "convert", path]),
    }


def _collect(
    folder: RunFolder,
    store: Store,
    groups: Iterator[Entry],
    asking: LabelSettings,
    interrupted: Event,
    display: Display,
) -> int:
    """Asks until there are enough answers, or no more can come. Gives the store's revision at that time."""
    exhausted, written = False, None
    while True:
        revision, count, wanted = store.revision, store.label_count(), store.open_count()
        finished = count >= asking.labels or store.done or (exhausted and not wanted)
        progress = Progress(
            labels=count, total_labels=asking.labels, exhausted=exhausted, finished=finished, revision=revision
        )
        if progress != written:
            folder.write_progress(written := progress)
        display.update(progress)
        if finished or interrupted.is_set():
            return revision
        if exhausted or store.leases.spare() >= max(SPARE, store.leases.holders()):
            interrupted.wait(0.1)
        elif group := next(groups, None):
            store.ask(asking.answer, group.items(), 0, shared=random.random() < asking.overlap)
        else:
            exhausted = True
            display.say("There are no more replies to ask about." + OUTSTANDING * bool(wanted))


def _awaits_change(site: Site, revision: int, reopened: bool, interrupted: Event, display: Display) -> bool:
    """A folder that was opened with nothing to ask was opened for its page, so it waits for that to be visited."""
    if reopened and not site.watched and not interrupted.is_set():
        display.say("Open the page to change answers or to exclude raters, or press Ctrl-C to leave.")
        while not (site.watched or site.store.revision != revision or interrupted.wait(0.2)):
            pass
    if site.watched and not interrupted.is_set():
        display.say("The page stays up while it is open. Close it, or press Ctrl-C, to leave.")
    return linger(site, interrupted, lambda: site.store.revision != revision)
