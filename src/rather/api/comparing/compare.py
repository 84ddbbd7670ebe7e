"""Starts a comparison, or goes on with one."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from typing import Any

from rather.api.comparing.agents import Agents
from rather.api.comparing.lineup import Contestant, Lineup, named
from rather.api.comparing.recorded import RecordedSets, are_recordings
from rather.api.comparing.session import ComparisonSession
from rather.api.display import Display
from rather.api.hints import page_options
from rather.api.interrupts import deferred_interrupt
from rather.api.lingering import linger
from rather.api.text.inference import InferenceSettings
from rather.comparison.result import Comparison
from rather.comparison.settings import LABELS_EACH, ComparisonSettings
from rather.control.envs.environments import EnvLike, name_of
from rather.errors import RatherError, unknown
from rather.feedback.simulated import HUMAN
from rather.feedback.store import Store
from rather.runs.folder import PathLike, RunFolder
from rather.settings import stated
from rather.text.data.reader import DataLike
from rather.web.address import Address

OPTIONS = ("labels", "stop_early", "seed", "ask", "instructions", "seconds", "films", "overlap", "queue")
FOR_TEXT = ("columns", "device", *InferenceSettings.model_fields)


def compare(
    contestants: Sequence[Contestant],
    *,
    env: EnvLike | None = None,
    prompts: DataLike | None = None,
    teacher: PathLike | Callable[..., Any] | None = None,
    out: PathLike | None = None,
    port: int | None = None,
    host: str | None = None,
    public_url: str | None = None,
    no_browser: bool = False,
    keep_serving: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Comparison:
    """Asks a teacher, blind, which contestant did better from the same start, until that is clear.

    A contestant is a run, RUN@STEP, a policy's file, "random", `act(observation) -> action` or recordings. With
    `prompts` it is a language model.
    `settings` are those in docs/comparing.md, such as `labels`, the most answers to take.
    Name the folder as `out` again to go on with it.
    """
    entrants, address = named(contestants), Address(host, port, public_url, not no_browser)
    if strays := settings.keys() - {*OPTIONS, *FOR_TEXT}:
        raise RatherError(unknown("setting", min(strays), OPTIONS + FOR_TEXT))
    given, for_text = (stated({name: settings.get(name) for name in names}) for names in (OPTIONS, FOR_TEXT))
    again = stated({"env": env, "prompts": prompts, "teacher": teacher, **for_text})  # the folder keeps the rest
    teacher = HUMAN if teacher is None else teacher if callable(teacher) else os.fspath(teacher)
    earlier = _earlier(RunFolder(out)) if out else {}

    with ExitStack() as idle, ExitStack() as stack, ExitStack() as lock:  # `idle` is held until the port is free
        lineup = _lineup(entrants, env, prompts, teacher, for_text, stack)
        given |= {"contestants": list(entrants), "teacher": name_of(teacher), **lineup.facts}
        chosen = ComparisonSettings.parse({"labels": LABELS_EACH * len(entrants)} | earlier | given)
        if out and earlier:
            with Store(RunFolder(out).store) as store:
                if store.query_count():  # or the first try failed, and what was wrong may be mended
                    chosen.check_continues(ComparisonSettings.parse(earlier), out)
        if out and earlier:  # first, so that a page that lingers there hands over its port
            lock.enter_context(RunFolder(out).training())
        socket = stack.enter_context(address.listen()) if chosen.asks_people else None
        arena = stack.enter_context(lineup.arena(chosen))
        folder = RunFolder(out) if out else RunFolder.numbered(lineup.kind)
        if not earlier:
            lock.enter_context(folder.training())
        with nullcontext() if earlier else folder.starting():
            store = stack.enter_context(Store(folder.store, create=not earlier))
            folder.write_manifest({"kind": lineup.kind, "config": chosen.model_dump()})
        interrupted, display = stack.enter_context(deferred_interrupt()), Display(quiet)
        again |= page_options(address, socket) if socket else {}
        session = ComparisonSession(lineup, arena, chosen, folder, store, display, contestants, again)
        if socket and not session.over:
            from rather.web.server import serve  # FastAPI takes half a second to import

            session.site = stack.enter_context(serve(folder, store, address, socket, True, session.commands()))
        while True:
            with lock:
                result = session.decide(interrupted)
                idle.enter_context(folder.serving())
            if not (keep_serving and session.site and linger(session.site, display, interrupted, session.changed)):
                return result
            idle.close()
            lock.enter_context(folder.training())


def _earlier(folder: RunFolder) -> dict[str, Any]:
    if folder.holds_run and folder.holds_comparison:
        return dict(folder.read_manifest()["config"])
    folder.check_unused()
    return {}


def _lineup(
    contestants: Mapping[str, Contestant],
    env: EnvLike | None,
    prompts: DataLike | None,
    teacher: str | Callable[..., Any],
    for_text: dict[str, Any],
    stack: ExitStack,
) -> Lineup:
    if prompts is None:
        if for_text:
            raise RatherError(f"--{min(for_text).replace('_', '-')} is for language models. Add --prompts, or drop it.")
        if are_recordings(contestants):
            return RecordedSets(contestants, env, teacher, stack)
        return Agents(contestants, env, teacher)
    if env is not None:
        raise RatherError("--env is for agents, and --prompts for language models. Choose one.")
    from rather.api.comparing.models import LanguageModels  # imports transformers

    return LanguageModels(contestants, prompts, teacher, **for_text)
