"""Contestants that are language models."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from rather.api.comparing.lineup import Contestant, code_digest, digest
from rather.api.display import Display
from rather.api.text.commands import inference_settings, trained_with
from rather.api.text.train import reward_of
from rather.comparison.report import Side, sides_of
from rather.comparison.settings import HUMAN, ComparisonSettings
from rather.comparison.standings import Match
from rather.errors import RatherError
from rather.feedback.simulated import TEACHERS
from rather.feedback.store import Store
from rather.runs.folder import PathLike, RunFolder
from rather.text.arena import ReplyArena
from rather.text.data.reader import ColumnsLike, DataLike, read
from rather.text.distributed import Distributed
from rather.text.names import public
from rather.text.policy import LanguagePolicy
from rather.text.reward_model import Reward

SHOWN = 50  # matches in the report


class LanguageModels:
    """All sample alike, or the length of a reply would give it away: as the first that Rather trained did."""

    kind = "text-comparison"

    def __init__(
        self,
        contestants: Mapping[str, Contestant],
        data: DataLike,
        teacher: PathLike | Reward,
        columns: ColumnsLike = None,
        device: str = "auto",
        **sampling: Any,
    ) -> None:
        if teacher in tuple(TEACHERS):
            raise RatherError(
                f"Replies have no true reward for {teacher} to go by. Name a classifier or module:function."
            )
        models = {name: os.fspath(each) for name, each in contestants.items() if not callable(each)}
        if len(models) < len(contestants):
            raise RatherError("With --prompts, each contestant is a language model: a folder, or a name on the hub.")
        prompts = [entry.prompt for entry in read(data, columns, Display(quiet=False).say)]
        judge = None if teacher == HUMAN else teacher
        chosen = inference_settings(next(filter(trained_with, models.values()), None), sampling, judge)
        device = Distributed(device).device
        scorer = reward_of(judge, chosen, device) if judge else None
        policies = {name: LanguagePolicy.load(model, chosen, device) for name, model in models.items()}
        self._arena = ReplyArena(policies, prompts, scorer)
        task = digest(json.dumps([prompts, chosen.model_dump()]).encode())
        steps = [str(RunFolder(model).read_progress().steps) for model in models.values()]
        self.facts = {
            "setting": f"{len(prompts):,} prompts"
            + ("" if isinstance(data, list) else f" of {public(os.fspath(data))}"),
            "digests": [*steps, task, code_digest(scorer)],
        }

    def arena(self, settings: ComparisonSettings) -> nullcontext[ReplyArena]:
        return nullcontext(self._arena)

    def exhibits(
        self, matches: Sequence[Match], settings: ComparisonSettings, folder: RunFolder, store: Store
    ) -> list[list[Side]]:
        return [sides_of(match, settings, store) for match in matches[:SHOWN]]
