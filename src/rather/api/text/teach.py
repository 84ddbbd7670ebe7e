"""Teaches a language model in one sitting."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rather.api.display import Display
from rather.api.extension import check_total
from rather.api.hints import shell
from rather.api.keywords import gather_settings
from rather.api.page_session import PageSession
from rather.api.text.hints import again, compare_command
from rather.api.text.teachers import TeacherLike, panel
from rather.errors import RatherError
from rather.feedback.store import Store
from rather.runs.folder import TEXT_TEACHING, PathLike, Progress, RunFolder
from rather.text.data.reader import ColumnsLike, DataLike, read
from rather.text.distributed import Distributed
from rather.text.endpoints import is_endpoint
from rather.text.names import located
from rather.text.settings import TeachingSettings
from rather.text.teaching.adapted import AdaptedPolicy
from rather.text.teaching.assembly import Teaching
from rather.web.address import Address

UNATTENDED_LABELS = 60  # from a judge or a model, unless a total is given
NOTHING_TO_ASK = "It stopped because the replies do not differ enough. Raise --temperature or --reply-tokens."
FIXED = "model", "lora", "layers"


def teach(
    prompts: DataLike,
    *,
    teacher: TeacherLike = None,
    raters: str | None = None,
    assistant: str | None = None,
    callback: Callable[[Progress, None], object] | None = None,
    out: PathLike | None = None,
    columns: ColumnsLike = None,
    config: PathLike | None = None,
    device: str = "auto",
    port: int | None = None,
    host: str | None = None,
    public_url: str | None = None,
    no_browser: bool = False,
    quiet: bool = False,
    keep_serving: bool = False,
    **settings: Any,
) -> Path:
    """Asks about a model's replies to `prompts`, and trains it on the answers as they come.

    Returns a folder that transformers can load. Name it as `out` to go on.
    `teacher` is a person, an endpoint, a classifier or `judge(prompts, replies) -> scores`, whose scores `raters` may
    misjudge. An `assistant` is an endpoint that answers beside people.
    """
    earlier, answered = _earlier(RunFolder(out)) if out else ({}, 0)
    chosen = _settings(earlier, gather_settings(config, **settings), out)
    who, hardware = panel(teacher, assistant, raters, chosen, chosen, device), Distributed(device)
    if not (who.people or chosen.labels):
        chosen = chosen.model_copy(update={"labels": UNATTENDED_LABELS})
    check_total(settings.get("labels"), earlier.get("labels"), answered)
    if who.people and settings.get("labels") is None and answered >= (chosen.labels or 0):
        chosen = chosen.model_copy(update={"labels": None})  # a person who comes back goes on until they are done
    entries = list(read(prompts, columns, Display(quiet).say, system=chosen.system))
    with PageSession(Address(host, port, public_url, not no_browser), display := Display(quiet)) as session:
        session.prepare(RunFolder(out) if out and earlier else None, who.people)
        model = AdaptedPolicy(chosen, hardware.device)
        folder = RunFolder(out or RunFolder.numbered("text").path, holds_model=True)
        store = session.open_store(folder, {"kind": TEXT_TEACHING, "config": chosen.model_dump()})
        display.say(f"Run folder: {folder.path}")
        teaching = Teaching(model, entries, chosen, who.teacher(store, chosen.seed), folder, store, hardware)
        options = {"teacher": teacher, "raters": raters, "assistant": assistant, "columns": columns} | session.page
        resume = again("teach", prompts, folder, options)
        session.begin(folder, store, {"To go on": resume})
        if session.site and teaching.preview:
            session.site.compare_command = lambda step: compare_command(folder, step, prompts)
            session.site.try_prompt = teaching.preview.request

        def next_steps() -> dict[str, str]:
            more = {} if who.people else {"labels": store.label_count() + UNATTENDED_LABELS // 2}
            return {
                "To try it": shell(["rather", "text", "ask", str(folder.path), "Your prompt"]),
                "To compare it with the original": compare_command(folder, 0, prompts),
                "To teach it more": again("teach", prompts, folder, options | more),
            }

        while (progress := session.drive(teaching, callback, next_steps)).finished:
            for sentence in progress.account.sentences if progress.account else []:
                display.say(sentence)
            if progress.exhausted:
                display.say(NOTHING_TO_ASK)
            if who.model:
                display.say(who.model.summary())
            session.suggest(next_steps())
            if not (keep_serving and session.awaits(teaching.has_news)):
                return folder.path
        display.say(f"Stopped, with every answer saved. Go on with: {resume}")
        raise KeyboardInterrupt


def _earlier(folder: RunFolder) -> tuple[dict[str, Any], int]:
    """Its settings, and its count of answers."""
    if folder.holds_run and folder.kind == TEXT_TEACHING:
        with Store(folder.store) as store:
            return dict(folder.read_manifest()["config"]), store.label_count()
    folder.check_unused()
    return {}, 0


def _settings(earlier: dict[str, Any], given: dict[str, Any], out: PathLike | None) -> TeachingSettings:
    chosen = TeachingSettings.parse(earlier | given)
    if is_endpoint(chosen.model):
        raise RatherError("A model behind an endpoint cannot be trained. To rate its replies, use `rather text label`.")
    chosen = chosen.model_copy(update={"model": located(chosen.model)})
    if changed := [name for name in FIXED if earlier and earlier[name] != getattr(chosen, name)]:
        raise RatherError(f"{out} holds a run with another {changed[0]}. Choose another --out.")
    return chosen
