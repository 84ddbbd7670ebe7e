"""Commands about many runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import rather
from rather.cli import options


def study(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="Base settings, variants or a grid, and seeds.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="The study's folder. By default runs/FILE.")] = None,
    workers: Annotated[int | None, Option(help="Runs at once. By default, what cores and memory allow.")] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs, and start none.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Run variants over seeds, or go on with a study that was stopped."""
    result = rather.study(**locals())
    if dry_run:
        for cell in result.cells:
            state = "done" if result.is_done(cell) else "to do"
            origin = [result.outdated[cell.run]] if cell.run in result.outdated else []
            print(state, cell.variant, cell.task, f"seed {cell.seed}", cell.run, *origin, sep="\t")
        return
    for run, error in result.failures.items():
        print(f"{run} failed: {error}")
    print(f"For the results: rather report {result.path}")
    raise Exit(1 if result.failures else 0)


def report(
    path: Annotated[Path, Argument(metavar="DIR", help="A run or a study.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="By default `report` in that folder.")] = None,
    episodes: Annotated[int, Option(help="How many to score a single run on.")] = 50,
    env: options.EnvAgain = None,
    teacher: options.JudgeAgain = None,
    reward_net: options.RewardNet = None,
) -> None:
    """Write one HTML file of results, and its tables as CSV and Markdown."""
    print(rather.report(**locals()))


def tune(
    env: options.Env = None,
    teacher: Annotated[str | None, Option(help="A simulated teacher, or module:function.")] = None,
    labels: options.Labels = None,
    steps: options.Steps = None,
    learner: options.Learner = None,
    reward_net: options.RewardNet = None,
    selector: options.Selector = None,
    true_reward: options.TrueReward = None,
    preset: options.Preset = None,
    config: options.Config = None,
    space: Annotated[Path | None, Option(metavar="FILE.toml", help="The settings to vary, and their ranges.")] = None,
    trials: Annotated[int, Option(help="Trials in all, earlier ones included.")] = 20,
    seeds: Annotated[int, Option(help="Runs in each trial.")] = 2,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default runs/tuning-ENV.")] = None,
    quiet: options.Quiet = False,
) -> None:
    """Search for better settings, and write them as a file for --config."""
    print(rather.tune(**locals()))


def classify(
    path: options.Folder,
    marks: Annotated[bool, Option("--marks", help="Learn from the run's marks, not the game's rewards.")] = False,
    members: Annotated[int | None, Option(help="Classifiers that vote. By default 3.")] = None,
    steps: Annotated[int | None, Option(help="Played afresh for each member. By default 100,000.")] = None,
    trials: Annotated[int, Option(help="Search this many settings with Optuna first.")] = 0,
    seed: Annotated[int | None, Option(help="By default 0.")] = None,
    config: options.Config = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default `classifier` in the run folder.")] = None,
    env: options.EnvAgain = None,
    quiet: options.Quiet = False,
) -> None:
    """Train classifiers that call each step bad, plain or good, as a reward for --reward-from."""
    print(rather.classify(**locals()))
