"""Contestants that are language models."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from rather.api.comparing.lineup import Contestant, code_digest, digest
from rather.api.display import Display
from rather.api.naming import find_function
from rather.api.text.inference import inference_settings, trained_with
from rather.api.text.sides import Systems, sides_of
from rather.api.text.teachers import panel
from rather.comparison import report
from rather.comparison.report import Side
from rather.comparison.settings import ComparisonSettings
from rather.comparison.standings import Match
from rather.errors import RatherError
from rather.feedback.simulated import HUMAN
from rather.feedback.store import Store
from rather.runs.folder import PathLike, RunFolder
from rather.text.arena import ReplyArena
from rather.text.data.reader import ColumnsLike, DataLike, read
from rather.text.endpoints import is_endpoint
from rather.text.model_rater import ModelRater
from rather.text.names import is_code, public
from rather.text.settings import AskingSettings
from rather.text.writers import load_writers

SHOWN = 50  # matches in the report


class LanguageModels:
    """All sample alike, or the length of a reply would give it away: as the first that Rather trained did."""

    kind = "text-comparison"

    def __init__(
        self,
        contestants: Mapping[str, Contestant],
        data: DataLike,
        teacher: PathLike | Callable[..., Any],
        columns: ColumnsLike = None,
        device: str = "auto",
        system: Systems = None,
        **sampling: Any,
    ) -> None:
        models = {name: os.fspath(each) for name, each in contestants.items() if not callable(each)}
        if len(models) < len(contestants):
            raise RatherError("With --prompts, each contestant is a language model: a folder, a name or MODEL@URL.")
        sides, judged = sides_of(list(models.values()), system), not (teacher == HUMAN or is_endpoint(teacher))
        first = next(filter(trained_with, sides.names), None)
        chosen = inference_settings(first, sampling | {"system": sides.system}, teacher if judged else None)
        prompts = [entry.prompt for entry in read(data, columns, Display(quiet=False).say, system=chosen.system)]
        self._teacher, judge = teacher, panel(teacher, None, None, AskingSettings(), chosen, device).judge
        writers = load_writers(sides.names, sides.systems, chosen, device)
        self._arena = ReplyArena(dict(zip(models, writers, strict=True)), prompts, judge)
        task = digest(json.dumps([prompts, chosen.model_dump(), sides.systems]).encode())
        steps = [str(RunFolder(model).read_progress().model_dump(include={"steps", "kept"})) for model in sides.names]
        code = find_function(teacher) if judged and isinstance(teacher, str) and is_code(teacher) else teacher
        self.facts = {
            "setting": f"{len(prompts):,} prompts"
            + ("" if isinstance(data, list) else f" of {public(os.fspath(data))}"),
            "digests": [*steps, task, code_digest(code)],
        }

    def arena(self, settings: ComparisonSettings) -> nullcontext[ReplyArena]:
        if is_endpoint(self._teacher):
            return nullcontext(
                replace(self._arena, model_rater=ModelRater(str(self._teacher), settings.ask, settings.instructions))
            )
        return nullcontext(self._arena)

    def exhibits(
        self, matches: Sequence[Match], settings: ComparisonSettings, folder: RunFolder, store: Store
    ) -> list[list[Side]]:
        return [report.sides_of(match, settings, store) for match in matches[:SHOWN]]
