"""The small commands: convert data, ask a model, and a first run."""

import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rather.api.display import Display
from rather.errors import RatherError
from rather.runs.folder import PathLike, RunFolder
from rather.settings import stated
from rather.text.data.entries import Entry
from rather.text.data.reader import ColumnsLike, read
from rather.text.names import located
from rather.text.prompts import PromptLike, as_prompt
from rather.text.settings import SamplingSettings, ScoringSettings

if TYPE_CHECKING:
    from rather.text.reward_model import Reward

MAX_SAMPLES = 1024
THINGS = "film hotel meal book concert trip lecture phone game service play album"
OTHER_THINGS = "coffee show city match museum"
OPENINGS = ("The {} was", "I thought the {}", "This {} is", "Honestly, that {}", "My view of the {}:")
DEMO = {
    "model": "distilbert/distilgpt2",
    "reward": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "reward_reads": "reply",
    "layers": 2,
    "reply_tokens": 14,
    "steps": 20,
    "learning_rate": 2e-4,
    "kl": 0.05,
}


def convert(data: PathLike, *, columns: ColumnsLike = None, trl: bool = False) -> Iterator[dict[str, Any]]:
    """The rows as they were read or, with `trl`, each pair that is no tie in TRL's conversational layout."""
    say, ties = Display(quiet=False).say, 0
    for entry in read(data, columns, say, "ranks" if trl else "prompt"):
        yield from entry.trl_rows() if trl else [entry.row()]
        ties += trl and not any(entry.ranks)
    if ties:
        say(f"{ties:,} of those read are ties, which TRL's layout cannot hold.")


def ask(
    model: PathLike,
    prompt: PromptLike,
    *,
    reward: "PathLike | Reward | None" = None,
    best_of: int = 1,
    seed: int = 0,
    device: str = "auto",
    **settings: Any,
) -> str:
    """A sampled reply, or the one of `best_of` that the reward scores highest."""
    from rather.api.text.train import reward_of  # these import PyTorch, which `convert` does without
    from rather.text.distributed import Distributed
    from rather.text.policy import LanguagePolicy
    from rather.text.reward_model import checked_scores

    if not 1 <= best_of <= MAX_SAMPLES or (best_of > 1 and not reward) or seed < 0:
        raise RatherError(f"--best-of takes 1 to {MAX_SAMPLES:,}, and above 1 it needs --reward. --seed starts at 0.")
    chosen, device = inference_settings(model, settings, reward), Distributed(device).device
    prompts = [Entry(as_prompt(prompt)).prompt] * best_of
    reward_model = reward_of(reward, chosen, device) if reward else None
    policy, seeds = LanguagePolicy.load(os.fspath(model), chosen, device), range(seed * best_of, (seed + 1) * best_of)
    replies = [completion.text for completion in policy.sample(prompts, seeds)]
    if not reward_model:
        return replies[0]
    return max(zip(checked_scores(reward_model, prompts, replies), replies, strict=True))[1]


def demo(*, out: PathLike | None = None, quiet: bool = False, **settings: Any) -> Path:
    """Teaches a small model to be cheerful, and prints its replies to new openings before and after."""
    from rather.api.text.train import train
    from rather.text.policy import LanguagePolicy

    chosen: dict[str, Any] = DEMO | stated(settings)
    openings = [opening.format(thing) for thing, opening in product(THINGS.split(), OPENINGS)]
    folder = train(openings, out=out, quiet=quiet, **chosen)
    unseen = list(map(str.format, OPENINGS, OTHER_THINGS.split()))
    for title, name in (("Before", chosen["model"]), ("After", str(folder))):
        policy = LanguagePolicy.load(name, inference_settings(folder, {}), "cpu")
        print(title)
        for opening, reply in zip(unseen, policy.sample(list(map(as_prompt, unseen)), range(len(unseen))), strict=True):
            print(f"  {opening} {' '.join(reply.text.split())}")
    return folder


class InferenceSettings(SamplingSettings, ScoringSettings):
    """For using a trained policy, and a reward with it."""


def trained_with(model: PathLike) -> dict[str, Any]:
    """A policy's settings, if Rather trained it."""
    return dict(RunFolder(model).read_manifest()["config"]) if RunFolder(model, holds_model=True).holds_run else {}


def inference_settings(
    model: PathLike | None, given: dict[str, Any], reward: "PathLike | Reward | None" = None
) -> InferenceSettings:
    """A policy samples as it did in training, and its training reward reads as it did, unless told otherwise."""
    trained = trained_with(model) if model else {}
    same = reward and not callable(reward) and located(os.fspath(reward)) == trained.get("reward")
    kept = (InferenceSettings if same else SamplingSettings).model_fields
    return InferenceSettings.parse({name: value for name, value in trained.items() if name in kept} | stated(given))
