"""Commands that train, or collect answers."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import rather
from rather.cli import options
from rather.errors import RatherError
from rather.settings import too_deep

TEACHERS = "human (the default), oracle, fallible, stochastic, mistake, myopic, skip, equal, crowd, noisy, shuffled"


def teach(
    env: options.Env = None,
    ask: Annotated[str | None, Option(help="What good looks like, shown above the clips.")] = None,
    instructions: Annotated[str | None, Option(help="Longer guidance for raters.")] = None,
    teacher: Annotated[str | None, Option(help=f"{TEACHERS}, or module:function.")] = None,
    raters: Annotated[str | None, Option(help="A simulated teacher, such as fallible, to answer by the judge.")] = None,
    labels: options.Labels = None,
    steps: options.Steps = None,
    learner: options.Learner = None,
    reward_net: options.RewardNet = None,
    selector: options.Selector = None,
    answer: Annotated[
        str | None, Option(help="choice (the default), ranking, graded, rating or marks. Mix them with commas.")
    ] = None,
    k: Annotated[int | None, Option(help="Clips in a choice or a ranking, from 2 to 6.")] = None,
    overlap: Annotated[float | None, Option(help="The share of queries that go to two raters.")] = None,
    queue: Annotated[int | None, Option(help="Queries kept filmed and ready. By default 4.")] = None,
    true_reward: options.TrueReward = None,
    labels_from: Annotated[Path | None, Option(help="Start with the labels of a run or an export.")] = None,
    reward_from: Annotated[Path | None, Option(help="Train on the reward of a run or an export.")] = None,
    policy_from: Annotated[
        str | None, Option(help="Start from a run, an ONNX file, a Stable-Baselines3 zip or module:function.")
    ] = None,
    policy_stats: Annotated[str | None, Option(metavar="FILE", help="That zip's VecNormalize file, or none.")] = None,
    demos: Annotated[Path | None, Option(help="Start the agent from these recorded episodes.")] = None,
    closeness: Annotated[
        float | None, Option(help="How close to stay to that start: 0 is free, and 1 keeps a skill.")
    ] = None,
    recordings: Annotated[Path | None, Option(help="Compare clips of these, and learn only a reward.")] = None,
    encoder: Annotated[str | None, Option(help="The image model by which it sees their video, or none.")] = None,
    env_weight: Annotated[float | None, Option(help="Add this much of the environment's own reward.")] = None,
    env_kwargs: options.EnvKwargs = None,
    seed: Annotated[int | None, Option(help="By default 0.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The run folder. By default runs/ENV-N.")] = None,
    preset: options.Preset = None,
    config: options.Config = None,
    device: options.Device = None,
    ray: options.Ray = None,
    quiet: options.Quiet = False,
    port: options.Port = None,
    host: options.Host = None,
    public_url: options.PublicUrl = None,
    no_browser: options.NoBrowser = False,
) -> None:
    """Teach an agent by comparing clips of it, or a reward by comparing recordings."""
    rather.teach(**locals() | {"env_kwargs": _parsed(env_kwargs)}, keep_serving=True)


def demonstrate(
    env: Annotated[str, Argument(metavar="ENV", help="A Gymnasium id, module:Id or module:factory.")],
    env_kwargs: options.EnvKwargs = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Its folder. One that holds some already gets more.")
    ] = None,
    config: options.Config = None,
    port: options.Port = None,
    host: options.Host = None,
    public_url: options.PublicUrl = None,
    no_browser: options.NoBrowser = False,
) -> None:
    """Play some episodes by keyboard, for `teach --demos`."""
    rather.demonstrate(**locals() | {"env_kwargs": _parsed(env_kwargs)})


def resume(
    path: options.Folder,
    labels: Annotated[int | None, Option(help="A new total of answers, to teach it more.")] = None,
    steps: Annotated[int | None, Option(help="A new total of environment steps.")] = None,
    env: options.EnvAgain = None,
    recordings: Annotated[Path | None, Option(help="The run's recordings, if they have moved.")] = None,
    teacher: Annotated[str | None, Option(help="The run's judge, if it had one: module:function.")] = None,
    reward_net: options.RewardNet = None,
    selector: Annotated[str | None, Option(help="The run's own selector, if it had one: module:name.")] = None,
    learner: Annotated[str | None, Option(help="The run's own learner, if it had one: module:Class.")] = None,
    device: options.Device = None,
    ray: options.Ray = None,
    quiet: options.Quiet = False,
    port: options.Port = None,
    host: options.Host = None,
    public_url: options.PublicUrl = None,
    no_browser: options.NoBrowser = False,
) -> None:
    """Go on with a run, or add labels to a finished one."""
    rather.resume(**locals(), keep_serving=True)


def label(
    path: options.Folder,
    port: options.Port = None,
    host: options.Host = None,
    public_url: options.PublicUrl = None,
    no_browser: options.NoBrowser = False,
) -> None:
    """Serve a run's open queries and its dashboard, with no trainer."""
    rather.label(**locals())


def _parsed(env_kwargs: str | None) -> Any:
    try:
        return env_kwargs and json.loads(env_kwargs)
    except RecursionError:
        raise too_deep("--env-kwargs") from None
    except ValueError as error:
        raise RatherError(f"""--env-kwargs is not JSON ({error}). Write it like '{{"g": 9.8}}'.""") from error
