"""Control runs as jobs: train, then score and diagnose."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from rather.api.hints import FROM_PYTHON
from rather.api.loading import load_policy, load_reward
from rather.api.naming import environment_of, episode_judge, new_parts
from rather.api.resume import resume
from rather.api.run import Run
from rather.api.teach import teach
from rather.control.config.config import Config
from rather.control.config.plan import Plan
from rather.control.config.unused import unused_settings
from rather.control.diagnostics.evaluation import evaluate, random_policy
from rather.control.diagnostics.judging import JUDGE_SCORE, Judge
from rather.control.envs.environments import EnvLike, name_of
from rather.control.learners import LEARNERS
from rather.control.training.parts import OwnParts
from rather.errors import RatherError
from rather.runs.folder import RunFolder
from rather.runs.metrics import read_metrics
from rather.studies import jobs
from rather.studies.jobs import FILM, Job, Resolved, Result, Scoring

INPUTS = jobs.INPUTS
PICTURED_FLOOR = 10  # episodes of random play, at most, where there are images, which are slow to draw
CURVE = {
    "steps": "step",
    "labels": "labels",
    "seconds": "seconds",
    "return": "episode/true_return",
    "predicted": "episode/predicted_return",
}


def unattended(settings: dict[str, Any]) -> Config:
    config = Config.from_values(settings)
    if config.asks_people:
        raise RatherError("Many runs cannot wait for a person. Set a simulated `teacher`, or `true_reward`.")
    return config


def check(settings: dict[str, Any]) -> Resolved:
    config = unattended(settings)
    environment = config.training_environment(config.env)
    config = config.adapted_to(environment)
    # A user's learner may be a subclass of any of ours.
    others = set(LEARNERS) - {config.learner} if config.learner in LEARNERS else set()
    unused = unused_settings(settings, config, environment, own_learner=new_parts(config).learner)
    return Resolved(config.model_dump(mode="json", exclude=others), environment.exclusive, unused)


def perform(job: Job, folder: Path) -> Result:
    config = Config.from_values(job.settings)
    if RunFolder(folder).holds_run:
        run = resume(folder, **config.model_dump(include={"env", *OwnParts._fields}, exclude_unset=True), quiet=True)
    else:
        settings: dict[str, Any] = {"threads": 1}  # the other cores have runs of their own
        run = teach(**settings | job.settings, out=folder, quiet=True)
    if job.film:
        with suppress(RatherError):  # a simulated teacher needs no renderer
            run.film(folder / FILM, seconds=10, env=config.env)
    judge = (job.scoring.judge, job.scoring.clip_steps) if job.scoring else ()
    return assess(run, job.episodes, config.env, config.reward_net or None, *judge)


def assess(
    run: Run,
    episodes: int,
    env: EnvLike | None,
    reward_net: Any,
    teacher: str | Judge | None = None,
    clip_steps: int = 0,
) -> Result:
    """By the judge `teacher` if there is one, and otherwise by the environment's reward."""
    from rather.control.diagnostics.epic import diagnose  # imports PyTorch

    environment, config = environment_of(Plan.read(RunFolder(run)), env), run.config
    judge = None if teacher is None else episode_judge(teacher, environment, config, clip_steps)
    scoring = Scoring(judge=name_of(teacher), clip_steps=judge.clip_steps) if judge else None
    policy, diagnostics = load_policy(run), {}
    if not config.true_reward:
        reward = load_reward(run, reward_net=reward_net)
        diagnostics = diagnose(reward, policy, environment, config.max_episode_steps, config.gamma, judge)
    with closing(environment.make_for_evaluation(config.max_episode_steps)) as stock:
        found, few = evaluate(policy, stock, episodes, 0, judge), min(episodes, PICTURED_FLOOR)
        floor = evaluate(random_policy(stock), stock, few if policy.encoder else episodes, 0, judge)
    return Result(
        score=found.score,
        scoring=scoring,
        random_score=floor.score,
        baseline=config.true_reward,
        labels=run.status()["labels"] if config.learns_reward else None,
        open_ended=config.steps is None,
        curve=_curve(run, scoring),
        diagnostics=diagnostics,
    )


def _curve(run: Run, scoring: Scoring | None) -> list[dict[str, float]]:
    """Training knows no judge but its own, so on another's scale the curve has no return."""
    names = dict(CURVE)
    if scoring:
        names["return"] = JUDGE_SCORE if _was_taught_by(scoring, run.config) else ""
    rows = [row for row in read_metrics(run.path) if CURVE["return"] in row]
    return [{name: row[metric] for name, metric in names.items() if metric in row} for row in rows]


def _was_taught_by(scoring: Scoring, config: Config) -> bool:
    names = {scoring.judge, config.teacher}
    if any(name.startswith(FROM_PYTHON) for name in names):  # of which the module is not recorded
        names = {name.rpartition(":")[2] for name in names}
    return len(names) == 1 and scoring.clip_steps == config.clip_steps
