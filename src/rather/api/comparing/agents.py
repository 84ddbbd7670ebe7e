"""Contestants that act in an environment."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rather.api.comparing.lineup import Contestant, check_teacher, code_digest, digest
from rather.api.loading import load_policy
from rather.api.naming import environment_of, episode_judge
from rather.api.run import Run
from rather.api.starting import find_policy, is_ours
from rather.comparison.report import Side, sides_of
from rather.comparison.settings import ComparisonSettings
from rather.comparison.standings import Match
from rather.control.config.config import Config
from rather.control.config.plan import Plan
from rather.control.diagnostics.arena import EpisodeArena, FilmedArena
from rather.control.diagnostics.judging import Judge
from rather.control.envs.environments import Environment, EnvLike, name_of
from rather.control.envs.trial import check_env
from rather.control.policies.foreign import Act, ForeignPolicy
from rather.control.policies.policy import Policy
from rather.errors import RatherError
from rather.feedback.simulated import HUMAN, TEACHERS
from rather.feedback.store import Store
from rather.runs.folder import RunFolder, split_snapshot

RANDOM = "random"


class Agents:
    """They play in the environment of the runs among them, as `rather eval` would have it, or in `env`."""

    kind = "comparison"

    def __init__(self, contestants: Mapping[str, Contestant], env: EnvLike | None, teacher: str | Judge) -> None:
        check_teacher(teacher)
        saved = {name: _saved(each) for name, each in contestants.items() if each != RANDOM and is_ours(each)}
        plans = {name: Plan.read(run) for name, each in contestants.items() if (run := _run_of(each))}
        env = env or _common_env(plans, contestants)
        self._config, environment = _setting(env, [*plans.values()], [*saved.values()])
        for name, policy in saved.items():
            environment.spaces.matching(policy.spaces.describe(), name)
        self._environment = environment
        self._players = {
            name: None if each == RANDOM else saved.get(name) or find_policy(each, environment.spaces)
            for name, each in contestants.items()
        }
        has_judge = teacher not in (HUMAN, *TEACHERS)
        self._judge = episode_judge(teacher, environment, self._config) if has_judge else None
        parts = [*self._players.values(), self._judge.judge if self._judge else None]
        self.facts = {"setting": name_of(env), "digests": list(map(_digest, parts))}

    def arena(self, settings: ComparisonSettings) -> EpisodeArena:
        if settings.asks_people:
            return self._filmed(settings)
        config, limit = self._config, self._environment.time_limit or self._config.max_episode_steps
        return EpisodeArena(self._players, self._environment, limit, config.steps_per_second, self._judge)

    def exhibits(
        self, matches: Sequence[Match], settings: ComparisonSettings, folder: RunFolder, store: Store
    ) -> list[list[Side]]:
        """The films that people saw. A simulated rater saw none, so its matches are played again."""
        if settings.asks_people:
            filmed = [each for each in matches if all(folder.film(id).is_file() for id in each.query.items)]
            return [
                sides_of(each, settings, store, [folder.film(id).read_bytes() for id in each.query.items])
                for each in filmed[: settings.films]
            ]
        if not (matches := matches[: settings.films]):
            return []
        if self._environment.exclusive:
            raise RatherError(f"{self._environment.name} exists only once, so it is not played again just for films.")
        with self._filmed(settings) as arena:
            plays = [
                [arena.play(name, settings.turn(query.id - 1, name)).film for name in query.origins]
                for query, _ in matches
            ]
        return [sides_of(match, settings, store, films) for match, films in zip(matches, plays, strict=True)]

    def _filmed(self, settings: ComparisonSettings) -> FilmedArena:
        camera = self._config.camera_settings._replace(for_raters=settings.asks_people)
        return FilmedArena(self._players, self._environment, camera, settings.seconds)


def _saved(contestant: Contestant) -> Policy:
    if isinstance(contestant, Policy):
        return contestant
    assert not callable(contestant)
    name, path = os.fspath(contestant), RunFolder(split_snapshot(contestant)[0]).path
    if (path / "model.safetensors").exists() or (path / "tokenizer_config.json").exists():
        raise RatherError(f"{name} is a language model. Add --prompts FILE, for it to reply to.")
    if not path.exists():
        raise RatherError(
            f"There is no {name}. Name a run, RUN@STEP, a policy's file, recordings, module:function or {RANDOM}. "
            "For language models, add --prompts FILE."
        )
    return load_policy(contestant)


def _run_of(contestant: Contestant) -> RunFolder | None:
    folder = RunFolder(split_snapshot(contestant)[0]) if isinstance(contestant, str | os.PathLike) else None
    return folder if folder and folder.holds_run else None


def _common_env(plans: Mapping[str, Plan], contestants: Mapping[str, Contestant]) -> EnvLike:
    if not plans:
        raise RatherError("No contestant is a run, so name the environment: with --env, or with env= in Python.")
    (first, plan), *others = plans.items()
    for name, other in others:
        if (other.config.env, other.config.env_kwargs) != (plan.config.env, plan.config.env_kwargs):
            ours, theirs = (f"{each.config.env} {each.config.env_kwargs or ''}".strip() for each in (plan, other))
            raise RatherError(
                f"{first} is a run in {ours}, and {name} in {theirs}. Compare runs of one environment, "
                "or name with --env one for all to play in, which gets the first run's arguments."
            )
    remembered = (each.env for each in contestants.values() if isinstance(each, Run))  # as `teach` was given it
    return next(filter(None, remembered), None) or environment_of(plan, None).name


def _setting(env: EnvLike, plans: Sequence[Plan], policies: Sequence[Policy]) -> tuple[Config, Environment]:
    """With no run to go by, it is set up as for a new one, behind any screen that a policy was trained with."""
    if plans:
        config, environment = plans[0].config, environment_of(plans[0], env)
        return config, replace(environment, exclusive=environment.exclusive or check_env(environment, False).exclusive)
    screens = [{"screen": policy.spaces.stock["screen"]} for policy in policies if policy.spaces.stock]
    config = Config.from_values({"env": name_of(env), **next(iter(screens), {})})
    trial = config.training_environment(env)
    config = config.adapted_to(trial)
    spaces = (environment := config.evaluation_environment(env)).spaces.matching(trial.spaces.describe(), trial.name)
    return config, replace(environment, spaces=spaces, exclusive=trial.exclusive)


def _digest(part: Act | None) -> str:
    if isinstance(part, Policy):
        return digest(b"".join(array.tobytes() for layer in part.layers for array in layer))
    return code_digest(part.function if isinstance(part, ForeignPolicy) else part)
