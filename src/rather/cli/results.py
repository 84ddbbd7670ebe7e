"""Commands that look at a run, or carry things in and out of it."""

import json
import webbrowser
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rather
from rather.cli.options import AsJson, EnvAgain, Folder, NoBrowser


def status(path: Folder, as_json: AsJson = False) -> None:
    """Show how far a run has come."""
    facts = rather.Run(path).status()
    if as_json:
        print(json.dumps(facts))
        return
    about = facts.get("kind") or f"{facts['env']}, {facts['learner']}, {facts['teacher'] or 'no'} teacher"
    print(f"{path}: {about}")
    print(f"Labels    {facts['labels']:,} of {facts['total_labels']:,}, {facts['open_queries']} queries open")
    print(f"Steps     {facts['steps']:,} of {facts['total_steps']:,}")
    print(f"Finished  {'yes' if facts['finished'] else 'no'}")
    for notice in facts["notices"]:
        print(f"Warning: {notice}")


def evaluate(
    path: Folder,
    episodes: Annotated[int, Option(help="How many to play.")] = 50,
    seed: Annotated[int, Option(help="The first episode's seed.")] = 0,
    env: EnvAgain = None,
    as_json: AsJson = False,
) -> None:
    """Score a run's policy on the environment's own reward, and its success rate if it gives one."""
    result = rather.Run(path).evaluate(episodes, seed=seed, env=env)
    if as_json:
        summary = {name: getattr(result, name) for name in ("mean_return", "std_return", "mean_length", "success_rate")}
        print(json.dumps({"episodes": episodes, **summary, **asdict(result)}))
    else:
        print(f"Mean return {result.mean_return:,.1f} (standard deviation {result.std_return:,.1f})", end=" ")
        print(f"over {episodes} episodes of {result.mean_length:,.0f} steps on average")
        if result.successes is not None:
            print(f"Success rate {result.success_rate:.0%} ({sum(result.successes)} of {episodes})")


def watch(
    path: Folder,
    seconds: Annotated[float, Option(help="The film's greatest length.")] = 20,
    seed: Annotated[int, Option(help="The episode's seed.")] = 0,
    env: EnvAgain = None,
    no_browser: NoBrowser = False,
) -> None:
    """Film the agent at real speed, and open the film."""
    run = rather.Run(path)
    film = run.film(run.path / "watch.mp4", seconds=seconds, seed=seed, env=env)
    print(film)
    if not no_browser:
        webbrowser.open(film.resolve().as_uri())


def export(
    path: Folder,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default `export` in the run folder.")] = None,
    env: EnvAgain = None,
) -> None:
    """Write the policy, as ONNX too, the reward model, the labels and a film."""
    print(*rather.Run(path).export(out, env=env), sep="\n")


def import_labels(
    path: Folder, source: Annotated[Path, Argument(help="A labels.jsonl, a labels.csv or another run.")]
) -> None:
    """Add labels to a run, or bring back answers edited in a spreadsheet."""
    print(f"{rather.Run(path).import_labels(source)} labels were new or changed.")
