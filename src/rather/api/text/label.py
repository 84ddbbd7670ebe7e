"""Puts replies on the rating page, and keeps people's answers."""

import os
import random
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from typing import Any, Literal

import numpy as np
from pydantic import Field

from rather.api.display import Display
from rather.api.interrupts import deferred_interrupt
from rather.api.text.train import reward_of
from rather.api.text.use import in_use
from rather.errors import RatherError
from rather.feedback.store import Store
from rather.runs.folder import PathLike, Progress, RunFolder
from rather.settings import Settings, stated
from rather.text.choosing import Chooser
from rather.text.data.entries import Entry
from rather.text.data.reader import ColumnsLike, read
from rather.text.scorer import Reward
from rather.text.speaker import Speaker
from rather.text.team import Team
from rather.web.address import Address
from rather.web.server import serve

KIND = "text-labels"
MORE = 50  # labels, unless a total is given
SPARE = 3  # queries kept ready


class Asking(Settings):
    ask: str = Field("", max_length=500)
    instructions: str = Field("", max_length=20_000)
    labels: int = Field(MORE, ge=1, le=1_000_000)
    answer: Literal["choice", "ranking"] = "choice"
    k: int = Field(2, ge=2, le=6)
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
    **settings: Any,
) -> Path:
    """Asks about the replies in `data`, or about `model`'s replies to its prompts, until there are `labels` in all.

    Returns the folder of labels, which any command reads as data. Name it as `out` to add to it.
    """
    given = stated({name: settings.pop(name, None) for name in Asking.model_fields})
    earlier, display = _earlier(RunFolder(out)) if out else {}, Display(quiet)
    asking, chosen = Asking.parse(earlier | given), in_use(model, settings, reward)
    address, device = Address(host, port, public_url, not no_browser), Team(device).device
    entries = list(read(data, columns, Display(quiet=False).say))
    if not model and all(len(set(entry.replies)) < 2 for entry in entries):
        raise RatherError(f"{data} has no replies to compare. Add --model, to sample some.")
    scorer = reward_of(reward, chosen, device) if reward else None
    speaker = Speaker.load(os.fspath(model), chosen, device) if model else None
    with ExitStack() as stack:
        socket = stack.enter_context(address.listen())
        folder = RunFolder(out) if out else RunFolder.numbered(KIND)
        stack.enter_context(folder.training())
        folder.write_manifest({"kind": KIND, "config": asking.model_dump()})
        folder.write_progress(Progress(total_labels=asking.labels))
        store, interrupted = stack.enter_context(Store(folder.store)), stack.enter_context(deferred_interrupt())
        asked = {frozenset(store.query(n + 1).items) for n in range(store.query_count())}
        chooser, rng, store.done = Chooser(asking.k, scorer, asked), np.random.default_rng(len(asked)), False
        groups = chooser.from_policy(entries, speaker, rng) if speaker else chooser.from_file(entries)
        with serve(folder, store, address, socket, training=True), display:
            _collect(store, groups, asking, interrupted, display)
            folder.write_progress(Progress(total_labels=asking.labels, finished=not interrupted.is_set()))
        display.say(f"{store.label_count()} answers are saved. To fit a reward: rather text reward {folder.path}")
    return folder.path


def _earlier(folder: RunFolder) -> dict[str, Any]:
    if folder.holds_run and (manifest := folder.read_manifest()).get("kind") == KIND:
        with Store(folder.store) as store:
            count, total = store.label_count(), manifest["config"]["labels"]
        return dict(manifest["config"], labels=total if count < total else count + MORE)
    folder.check_unused()
    return {}


def _collect(store: Store, groups: Iterator[Entry], asking: Asking, interrupted: Event, display: Display) -> None:
    while (count := store.label_count()) < asking.labels and not store.done and not interrupted.is_set():
        display.update(Progress(labels=count, total_labels=asking.labels))
        if store.leases.spare() < max(SPARE, store.leases.holders()) and (group := next(groups, None)):
            store.ask(asking.answer, group.items(), 0, shared=random.random() < asking.overlap)
        elif not store.open_count():
            return display.say("There are no more replies to ask about.")
        else:
            interrupted.wait(0.1)
    return None
