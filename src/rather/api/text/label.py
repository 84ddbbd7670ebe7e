"""Puts replies on the rating page, and keeps people's answers: the feedback loop, with no learner."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field

from rather.api.display import Display
from rather.api.hints import page_options, shell
from rather.api.interrupts import deferred_interrupt
from rather.api.lingering import linger
from rather.api.naming import find_function
from rather.api.text.commands import InferenceSettings, inference_settings
from rather.errors import RatherError, unknown
from rather.feedback.schedule import Budget, ScheduleSettings
from rather.feedback.store import Store
from rather.loop.fitting import PreferenceTrainer
from rather.loop.loop import FeedbackLoop, NoLearner
from rather.loop.protocols import Selector
from rather.loop.queries import QueryComposer
from rather.loop.recorder import Monitor, Recorder
from rather.loop.selectors import SELECTORS, make_selector
from rather.loop.settings import QuerySettings
from rather.loop.teachers import HumanTeacher
from rather.runs.folder import PathLike, Progress, RunFolder
from rather.settings import stated
from rather.text.data.entries import Entry, Reply
from rather.text.data.reader import ColumnsLike, read
from rather.text.names import public
from rather.text.ngram_reward import NgramRewardModel
from rather.text.reply_source import ReplySource, SampledReplySource
from rather.web.address import Address
from rather.web.server import serve
from rather.web.site import Site

if TYPE_CHECKING:
    from rather.text.reward_model import Reward

KIND = "text-labels"
MORE = 50  # labels, unless a total is given
MOST_SHOWN = 6
FIRST_FIT = 5  # answers. From then on, there is a fit after each
GROUPS = 20  # of replies, that a selector of ours may weigh up
OUTSTANDING = " It ends when the open queries are answered, some by a second rater, or when you press Ctrl-C."


class LabelSettings(QuerySettings):
    """What raters are asked about replies, which take longer to read than clips do to watch."""

    labels: int = Field(MORE, ge=1, le=1_000_000)
    answer: Literal["choice", "ranking"] = "choice"
    lease_seconds: float = Field(600, gt=0)


def label(
    data: PathLike,
    *,
    model: PathLike | None = None,
    reward: "PathLike | Reward | None" = None,
    selector: str | Selector | None = None,
    callback: Callable[[Progress, None], object] | None = None,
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
    `selector` chooses k of a prompt's replies, and `callback(progress, None)` is called at each turn of the loop.
    With `keep_serving` it returns only once the page is closed, so that the last answers can still be changed.
    """
    given = stated({name: settings.pop(name, None) for name in LabelSettings.model_fields})
    earlier, display, choose = _earlier(RunFolder(out)) if out else {}, Display(quiet), _selector(selector)
    asking, inference = LabelSettings.parse(earlier | given), inference_settings(model, settings, reward)
    address = Address(host, port, public_url, not no_browser)
    entries = list(read(data, columns, Display(quiet=False).say))
    if not model:
        asking = _for_replies_in(entries, asking, "k" in earlier | given, selector is not None, data)
    make_source = _source(data, model, reward, inference, device)
    with ExitStack() as idle, ExitStack() as stack, ExitStack() as lock:  # `idle` is held until the port is free
        if out and earlier:  # first, so that a page that lingers there hands over its port
            lock.enter_context(RunFolder(out).training())
        socket = stack.enter_context(address.listen())
        folder = RunFolder(out) if out else RunFolder.numbered(KIND)
        if not earlier:
            lock.enter_context(folder.training())
        with nullcontext() if earlier else folder.starting():
            store = stack.enter_context(Store(folder.store, create=not earlier))
            folder.write_manifest({"kind": KIND, "config": asking.model_dump()})
        store.done, opened_at = False, store.revision
        folder.write_progress(Progress(labels=store.label_count(), total_labels=asking.labels))
        interrupted = stack.enter_context(deferred_interrupt())
        asked = [store.query(n + 1).items for n in range(store.query_count())]
        loop = _loop(make_source(entries, k=asking.k, whole=selector is not None, asked=asked), choose, store, asking)
        again = {"model": model, "reward": reward, "selector": selector, "columns": columns, **settings}
        commands = _commands(data, folder, again | page_options(address, socket))
        site = stack.enter_context(serve(folder, store, address, socket, training=True, commands=commands))
        recorder = Recorder(folder, loop, Monitor(), models={})
        while True:
            with lock, display:
                _collect(loop, recorder, display, callback, interrupted)
                idle.enter_context(folder.serving())
            if not (keep_serving and _awaits_change(site, loop.trainer.revision, opened_at, interrupted, display)):
                break
            idle.close()
            lock.enter_context(folder.training())
        count = store.label_count()
    display.say(f"{count} answers are saved.")
    for purpose, line in commands.items():
        display.say(f"{purpose}: {line}")
    return folder.path


def _loop(source: ReplySource, selector: Selector, store: Store, asking: LabelSettings) -> FeedbackLoop[Reply]:
    model, teacher = NgramRewardModel(lambda item: store.view(item)["text"]), HumanTeacher[Reply](store, asking)
    rng = np.random.default_rng(store.query_count())
    queries = QueryComposer(source, selector, model, [asking.answer], asking.k, rng)
    schedule = Budget(ScheduleSettings(first_share=min(1, FIRST_FIT / asking.labels)), 0, asking.labels, 0, 0)
    return FeedbackLoop(queries, teacher, PreferenceTrainer(model, teacher), NoLearner(), schedule)


def _selector(given: str | Selector | None) -> Selector:
    if isinstance(given, str) and ":" in given:
        given = find_function(given)
    if callable(given):
        return make_selector("", GROUPS, given)
    if (name := "random" if given is None else given) not in SELECTORS:
        raise RatherError(unknown("selector", name, SELECTORS))
    return make_selector(name, GROUPS, None)


def _source(
    data: PathLike, model: PathLike | None, reward: "PathLike | Reward | None", settings: InferenceSettings, device: str
) -> Callable[..., ReplySource]:
    """Loads the models now, so that none fails once a folder is made. With none, it starts without PyTorch."""
    origin = "list" if isinstance(data, list) else f"file:{public(os.fspath(data))}"
    if not (model or reward) and device == "auto":
        return partial(ReplySource, origin=origin)
    from rather.api.text.train import reward_of
    from rather.text.distributed import Distributed
    from rather.text.policy import LanguagePolicy
    from rather.text.reward_model import checked_scores

    device = Distributed(device).device
    scores = partial(checked_scores, reward_of(reward, settings, device)) if reward else None
    if not model:
        return partial(ReplySource, origin=origin, reward=scores)
    policy = LanguagePolicy.load(os.fspath(model), settings, device)
    return partial(SampledReplySource, policy, origin=f"model:{public(os.fspath(model))}", reward=scores)


def _earlier(folder: RunFolder) -> dict[str, Any]:
    if folder.holds_run and (manifest := folder.read_manifest())["kind"] == KIND:
        with Store(folder.store) as store:
            count, total = store.label_count(), manifest["config"]["labels"]
        return dict(manifest["config"], labels=total if count < total else count + MORE)
    folder.check_unused()
    return {}


def _for_replies_in(
    entries: Sequence[Entry], asking: LabelSettings, k_is_set: bool, selects: bool, data: PathLike
) -> LabelSettings:
    """A query has all of a row's replies, unless k or a selector is set. It says so where some are not shown."""
    counts = [len(set(entry.replies)) for entry in entries]
    if max(counts) < 2:
        raise RatherError(f"{data} has no replies to compare. Add --model, to sample some.")
    most = min(max(counts), MOST_SHOWN)
    k = asking.k if k_is_set or selects else most
    if selects and max(counts) <= k:
        remedy = "Leave it out, or lower --k." if k > 2 else "Leave it out."
        raise RatherError(f"No row of {data} has over {k} replies for --selector to choose from. {remedy}")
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
    loop: FeedbackLoop[Reply],
    recorder: Recorder,
    display: Display,
    callback: Callable[[Progress, None], object] | None,
    interrupted: Event,
) -> None:
    """Asks until there are enough answers, or no more can come."""

    def report(progress: Progress) -> None:
        display.update(progress)
        if callback is not None:
            callback(progress, None)

    while not (loop.pacer.finished or interrupted.is_set()):
        was_exhausted, fit = loop.teacher.exhausted, loop.turn()
        if loop.teacher.exhausted and not was_exhausted:
            display.say("There are no more replies to ask about." + OUTSTANDING * (not loop.teacher.done))
        report(recorder.note(fit))
    report(recorder.close(finished=not interrupted.is_set()))


def _awaits_change(site: Site, revision: int, opened_at: int, interrupted: Event, display: Display) -> bool:
    """A folder that was opened with nothing to ask was opened for its page, so it waits for that to be visited."""

    def changed() -> bool:
        return site.store.revision != revision

    if revision == opened_at and not site.watched and not interrupted.is_set():
        display.say("Open the page to change answers or to exclude raters, or press Ctrl-C to leave.")
        while not (site.watched or changed() or site.folder.in_training or interrupted.wait(0.2)):
            pass
    return linger(site, display, interrupted, changed)
