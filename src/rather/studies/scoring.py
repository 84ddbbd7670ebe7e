"""Chooses what scores each run of a control study, so that the variants of a task are on one scale."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from rather.api.naming import find_function
from rather.errors import RatherError
from rather.studies.design import SCORE_BY, Cell
from rather.studies.jobs import Job, Scoring
from rather.studies.origins import Origin

ENVIRONMENT = "environment"


def scorings(planned: Iterable[tuple[Cell, Job]], origins: Mapping[str, Origin]) -> dict[str, Scoring]:
    """For the runs that a judge scores: the one that `score_by` names, or else the only one that teaches their task.

    Where several teach, none has a claim on the others' runs, so each scores its own.
    """
    tasks, found = defaultdict[str, list[tuple[str, str]]](list), dict[str, Scoring]()
    for cell, job in planned:
        if job.kind == "control":
            tasks[cell.task].append((cell.run, job.score_by))
    for task, runs in tasks.items():
        if (named := _named(task, {score_by for _, score_by in runs})) == ENVIRONMENT:
            continue
        teachers = {run: origins[run].settings["teacher"] for run, _ in runs}
        judges = [named] if named else list(dict.fromkeys(name for name in teachers.values() if ":" in name))
        for judge in judges:
            own = [run for run in teachers if teachers[run] == judge]
            # One length for all, since a judge's sum grows with it.
            scoring = Scoring(judge=judge, clip_steps=origins[[*own, *teachers][0]].settings["clip_steps"])
            found |= dict.fromkeys(own if len(judges) > 1 else teachers, scoring)
    return found


def _named(task: str, given: set[str]) -> str:
    name, *others = given
    if others:
        raise RatherError(
            f"The variants of {task} differ in {SCORE_BY}, so they could not be compared. "
            f'Set it in `base` or `tasks`, or make each judge a task with task = "{SCORE_BY}".'
        )
    if ":" in name:
        find_function(name)  # or its absence would show only after the training
    elif name not in ("", ENVIRONMENT):
        raise RatherError(f'{SCORE_BY} is {name!r}. Name a judge as module:function, or write "{ENVIRONMENT}".')
    return name
