"""Trains a policy."""

from pathlib import Path
from typing import Any

from rather.api.display import Display
from rather.api.keywords import gather_settings
from rather.api.naming import find_function
from rather.api.text.sitting import Sitting, with_stored
from rather.errors import RatherError
from rather.runs.folder import PathLike
from rather.text import models
from rather.text.data.reader import ColumnsLike, Source, read
from rather.text.methods import METHODS
from rather.text.scorer import Reward, load_reward
from rather.text.settings import PolicySettings, Scoring
from rather.text.team import Team

KIND = "text-policy"
REFERENCE = "reference"  # the folder, within a policy's, of the model as its warm-up left it


def train(
    data: Source,
    *,
    reward: PathLike | Reward | None = None,
    out: PathLike | None = None,
    columns: ColumnsLike = None,
    config: PathLike | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Path:
    """Trains on the prompts in `data`, a file or a list, and returns a folder that transformers can load.

    `reward` is a sequence classifier, or a function from a list of prompts and a list of replies to their scores.
    """
    given = PolicySettings.parse(with_stored(out, KIND, gather_settings(config, reward=reward, **settings)))
    chosen = given.model_copy(update={"model": models.located(given.model), "reward": models.located(given.reward)})
    team = Team(chosen.device, chosen.bfloat16)
    say, needs = Display(quiet or not team.leads).say, "ranks" if chosen.method == "dpo" else "prompt"
    entries = list(read(data, columns, Display(not team.leads).say, needs))
    if chosen.method == "dpo" and not (entries := [entry for entry in entries if any(entry.ranks)]):
        raise RatherError("Every label is a tie, and DPO learns only from preferences.")
    sitting = Sitting(out, KIND, chosen, entries, team, say)
    scorer = reward_of(reward or chosen.reward, chosen, team.device) if chosen.reward else None
    method = METHODS[chosen.method](entries, chosen, team, scorer)

    def keep_reference() -> None:
        if team.leads and 0 < chosen.warm_up == method.step:
            models.save(method.speaker.model, method.speaker.tokenizer, folder.path / REFERENCE)

    with sitting.folder() as folder:
        trouble = sitting.train(method, keep_reference)
        if team.leads:
            models.save(method.speaker.model, method.speaker.tokenizer, folder.path)
        sitting.finish(method, trouble)
    return folder.path


def reward_of(given: PathLike | Reward, scoring: Scoring, device: str) -> Reward:
    if callable(given):
        return given
    if ":" in str(given) and not Path(given).exists():
        return find_function(str(given))
    return load_reward(given, label=scoring.reward_label, reads=scoring.reward_reads, device=device)
