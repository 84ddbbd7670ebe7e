"""Trains an ensemble of per-step classifiers from a run, tunes it and tests it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rather.api.display import Display
from rather.api.keywords import gather_settings
from rather.api.loading import load_policy
from rather.api.naming import environment_of
from rather.control.config.plan import Plan
from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.rollout import Rollout
from rather.control.data.segments import SegmentCache
from rather.control.envs.environments import EnvLike
from rather.control.envs.spaces import Spaces
from rather.control.nets.tensors import computing
from rather.control.rewards.classifier.examples import Examples, confusion, marked, played, sampled
from rather.control.rewards.classifier.trainer import CHECKED, ClassifierSettings, ClassifierTrainer
from rather.errors import RatherError, import_extra
from rather.feedback.store import Store
from rather.runs.checkpoints import save_state
from rather.runs.folder import PathLike, RunFolder
from rather.studies.report.classifier import write_report
from rather.studies.tuning import Range

Source: TypeAlias = Callable[[str], Iterator[Examples]]  # of "training", "validation" or "test" examples
FOLDS = {"test": [0], "validation": [1], "training": [2, 3, 4, 5, 6]}  # of marked clips
RANGES = {
    "learning_rate": Range(low=1e-4, high=1e-2, log=True),
    "weight_decay": Range(low=1e-3, high=3.0, log=True),
    "halvings": Range(low=0, high=6),
    "batch": Range(choices=[48, 96, 192]),
}


def classify(
    path: PathLike,
    *,
    marks: bool = False,
    trials: int = 0,
    out: PathLike | None = None,
    env: EnvLike | None = None,
    config: PathLike | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Path:
    """Writes a reward for `reward_from` and a report into `out`, and returns that folder.

    The run's policy plays, and the game's rewards give the classes. With `marks`, the run's marks give them.
    `settings` are those in docs/pixels.md, and `trials` of Optuna's search for better ones come first.
    """
    folder, chosen = RunFolder(path), ClassifierSettings.parse(gather_settings(config, **settings))
    plan, target, say = Plan.read(folder), RunFolder(out or folder.path / "classifier"), Display(quiet).say
    target.check_unused()
    spaces, rng = Spaces.from_description(plan.spaces), np.random.default_rng(chosen.seed)
    with ExitStack() as stack, computing(plan.threads):
        source = _marks(folder, spaces, stack) if marks else _game(folder, plan, env, chosen, rng, stack)

        def examples(part: str, limit: int) -> Examples:
            found = sampled(source(part), limit, rng)
            if found is None or len(found.by_class()) < 2:
                play = "Play more --steps, in a game whose reward changes sign or is often 0"
                remedy = "Mark more clips" if marks else play
                raise RatherError(f"Every {part} step is of one class, so there is nothing to tell apart. {remedy}.")
            return found

        trainer = ClassifierTrainer(spaces, plan.config.screen.stack > 1, examples("validation", CHECKED), rng)
        if trials > 0:
            chosen = _tuned(trainer, examples("training", chosen.kept), chosen, trials, say)
        members, curves = [], []
        for number in range(1, chosen.members + 1):
            member, curve = trainer.train(examples("training", chosen.kept), chosen)
            members.append(member)
            curves.append(curve)
            say(f"Member {number} of {chosen.members}: validation loss {curve[-1].validation:.3f}")
        ensemble = trainer.ensemble(chosen.members)
        ensemble.merge(members)
        save_state(target.reward, ensemble.state_dict())
        counts = np.sum([confusion(part.classes, ensemble.rewards(*part[:3])) for part in source("test")], axis=0)
    say(f"Report: {write_report(target.path, plan.config.env, chosen, counts, curves)}")
    return target.path


def _game(
    folder: RunFolder,
    plan: Plan,
    env: EnvLike | None,
    chosen: ClassifierSettings,
    rng: np.random.Generator,
    stack: ExitStack,
) -> Source:
    policy, environment = load_policy(folder.path), environment_of(plan, env, training=True)
    # Nothing is filmed or asked, and the episodes are not those that the policy trained on.
    seed, reward = int(rng.integers(2**30)), plan.config.reward.model_copy(update={"recent_clips": 1})
    config = plan.config.model_copy(update={"true_reward": True, "seed": seed, "reward": reward})
    copies = stack.enter_context(closing(config.open_vector_env(environment)))
    lengths = {"training": chosen.steps, "validation": -(-chosen.steps // 4), "test": chosen.steps}
    return lambda part: played(
        Rollout(copies, EpisodeBuffer(environment.spaces, config.buffer_settings), rng), policy, lengths[part]
    )


def _marks(folder: RunFolder, spaces: Spaces, stack: ExitStack) -> Source:
    store, folds = stack.enter_context(Store(folder.store)), sum(map(len, FOLDS.values()))
    labels = [label for label in store.counted_labels() if label.answer.kind == "marks"]
    clips = {id: place % folds for place, id in enumerate(dict.fromkeys(label.query.items for label in labels))}
    if len(clips) < folds:
        raise RatherError(
            f"{folder.path} has {len(clips)} marked clips, and this needs {folds}. Teach it with --answer marks."
        )

    def source(part: str) -> Iterator[Examples]:
        return marked([each for each in labels if clips[each.query.items] in FOLDS[part]], SegmentCache(store, spaces))

    def unseen(part: str) -> Iterator[Examples]:
        """Clips overlap, so each fold loses the steps that are in one before it."""
        earlier = {
            key for name in takewhile(part.__ne__, FOLDS) for some in source(name) for key in some.fingerprints()
        }
        return (some.pick(np.array([key not in earlier for key in some.fingerprints()])) for some in source(part))

    return lambda part: (some for some in unseen(part) if len(some.classes))


def _tuned(
    trainer: ClassifierTrainer, examples: Examples, base: ClassifierSettings, trials: int, say: Callable[[str], None]
) -> ClassifierSettings:
    """Those with the least validation loss. The first trial is the base."""
    optuna, tried = import_extra("optuna", "tune"), []
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=base.seed))
    for number in range(trials):
        trial = search.ask()
        changes = {name: each.suggest(trial, name) for name, each in RANGES.items()} if number else {}
        tried.append(base.model_copy(update=changes))
        loss = trainer.train(examples, tried[-1])[1][-1].validation
        search.tell(trial, loss)
        say(f"Trial {number}: validation loss {loss:.3f}")
    return tried[int(search.best_trial.number)]
