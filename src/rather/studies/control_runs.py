"""Control runs as jobs: train, then score and diagnose."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from rather.api.loading import load_policy, load_reward
from rather.api.naming import environment_of, new_parts
from rather.api.resume import resume
from rather.api.run import Run
from rather.api.teach import teach
from rather.control.config.config import Config
from rather.control.config.plan import Plan
from rather.control.config.unused import unused_settings
from rather.control.diagnostics.evaluation import evaluate, random_policy
from rather.control.envs.environments import EnvLike
from rather.control.learners import LEARNERS
from rather.control.training.parts import OwnParts
from rather.errors import RatherError
from rather.runs.folder import RunFolder
from rather.runs.metrics import read_metrics
from rather.studies import jobs
from rather.studies.jobs import FILM, Job, Resolved, Result

INPUTS = jobs.INPUTS
PICTURED_FLOOR = 2  # episodes of random play where there are images, which are slow to draw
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
    return assess(run, job.episodes, config.env, config.reward_net or None)


def assess(run: Run, episodes: int, env: EnvLike | None, reward_net: Any) -> Result:
    from rather.control.diagnostics.epic import diagnose  # imports PyTorch

    environment, config = environment_of(Plan.read(RunFolder(run)), env), run.config
    policy, diagnostics = load_policy(run), {}
    if not config.true_reward:
        reward = load_reward(run, reward_net=reward_net)
        diagnostics = diagnose(reward, policy, environment, config.max_episode_steps, config.gamma)
    with closing(environment.make_for_evaluation(config.max_episode_steps)) as stock:
        score = evaluate(policy, stock, episodes, 0)
        floor = evaluate(random_policy(stock), stock, min(episodes, PICTURED_FLOOR) if policy.encoder else episodes, 0)
    rows = [row for row in read_metrics(run.path) if CURVE["return"] in row]
    return Result(
        score=score.mean_return,
        random_score=floor.mean_return,
        baseline=config.true_reward,
        curve=[{name: row[metric] for name, metric in CURVE.items() if metric in row} for row in rows],
        diagnostics=diagnostics,
    )
