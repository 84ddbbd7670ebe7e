"""Text runs as jobs: fit a reward model, train a policy on it, and score that by its win rate under a judge."""

from pathlib import Path
from typing import Any

from rather.api.keywords import gather_settings
from rather.api.text.reward import RESULTS, reward
from rather.api.text.train import reward_of, train
from rather.errors import RatherError
from rather.runs.files import read_json
from rather.runs.metrics import read_metrics
from rather.studies.jobs import Job, Resolved, Result
from rather.studies.text_evaluation import evaluate
from rather.text.settings import PolicySettings, RewardSettings, ScoringSettings

FILES = ("data", "test", "columns", "config")
INPUTS = (
    *("reward.data", "reward.test", "reward.model", "reward.config"),
    *("train.data", "train.model", "train.config"),
    *("eval.data", "eval.judge", "eval.reference"),
)


def check(settings: dict[str, Any]) -> Resolved:
    for stage, key in (("reward", "data"), ("train", "data"), ("eval", "data"), ("eval", "judge")):
        if key not in settings.get(stage, {}):
            raise RatherError(f"A text study needs {stage}.{key}.")
    resolved = dict(settings)
    for stage, kind, fixed in (("reward", RewardSettings, {}), ("train", PolicySettings, {"reward": "."})):
        given = {key: value for key, value in settings[stage].items() if key not in FILES}
        chosen = kind.parse(gather_settings(settings[stage].get("config"), **given | fixed))
        resolved[stage] = settings[stage] | chosen.model_dump(mode="json", exclude={"seed", *fixed})
    return Resolved(resolved)


def perform(job: Job, folder: Path) -> Result:
    settings, common = job.settings, dict[str, Any](seed=job.settings["seed"], quiet=True)
    reward_of(settings["eval"]["judge"], ScoringSettings(), "cpu")  # or its absence would show only after the training
    scorer = reward(**settings["reward"], out=folder / "reward", **common)
    policy = train(**settings["train"], reward=scorer, out=folder / "policy", **common)
    found = evaluate(policy, **settings["eval"], prompts=job.episodes, **common)
    diagnostics = {"KL": found["kl"], "wins at matched length": found["wins"]["at matched length"][0]}
    diagnostics |= {"reward accuracy": read_json(scorer / RESULTS).get("accuracy", 0)} | found["sides"]["policy"]
    curve = [{"steps": row["step"], "predicted": row["reward"]} for row in read_metrics(policy) if "reward" in row]
    return Result(score=found["wins"]["as they are"][0], curve=curve, diagnostics=diagnostics)
