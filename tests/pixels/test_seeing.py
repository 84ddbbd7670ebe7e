import csv
import signal
from contextlib import ExitStack
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from toys import Slider, Spot, set_up, training

import rather
from rather.control.data.segments import Segment
from rather.control.rewards.classifier.ensemble import ClassifierEnsemble
from rather.control.rewards.ensemble import Architecture, RewardEnsemble
from rather.control.rewards.trainer import RewardTrainer
from rather.feedback.answers import Choice
from rather.feedback.records import Label, Query
from rather.feedback.store import Store
from rather.runs.folder import RunFolder
from rather.studies.classify import _marks

SMALL = {"convolutions": [[8, 4, 4]], "features": 16}
QUICK = {"eyes": SMALL, "reward_eyes": SMALL, "threads": 1, "clip_steps": 2, "gamma": 0.1, "envs": 8}
QUICK |= {"ppo": {"horizon": 16, "batch": 64, "learning_rate": 5e-3}, "schedule": {"rounds": 2, "warm_up": 200}}
teach = partial(rather.teach, Spot, quiet=True, **QUICK)


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    settings = {"teacher": "oracle", "answer": "marks", "labels": 60, "clip_steps": 10, "reward": {"updates": 1}}
    settings |= {"schedule": {"warm_up": 1000, "first_share": 1}, "ppo": {"epochs": 1}}
    return teach(out=tmp_path_factory.mktemp("marked"), steps=4000, **settings)


@pytest.mark.parametrize(("teacher", "learns"), [("oracle", True), ("shuffled", False)])
def test_an_agent_learns_from_answers_about_images(tmp_path, teacher, learns):
    reward = {"learning_rate": 5e-3, "batch": 16, "updates": 60}
    run = teach(teacher=teacher, labels=200, steps=3000, reward=reward, out=tmp_path)
    assert (run.evaluate(10).mean_return > 17) == learns


def test_a2c_joins_an_image_with_the_numbers_beside_it(tmp_path):
    """Either alone is worth 0."""
    a2c = {"learning_rate": 1e-2, "horizon": 4, "hidden": [32], "critic_hidden": [], "entropy": 0.1}
    settings = QUICK | {"learner": "a2c", "a2c": a2c, "true_reward": True, "steps": 6000, "quiet": True}
    assert rather.teach(partial(Spot, told=True), out=tmp_path, **settings).evaluate(10).mean_return > 10


@pytest.mark.parametrize("joint", [0, 1])
def test_a_run_resumes_exactly(tmp_path, joint):
    def interrupt(progress, policy):
        if progress.steps > 300:
            signal.raise_signal(signal.SIGINT)

    eyes = SMALL | {"batch_norm": True, "dropout": 0.5, "before": False}
    settings = {"teacher": "noisy", "labels": 12, "steps": 700, "reward": {"updates": 2, "joint": joint, "window": 9}}
    with pytest.raises(KeyboardInterrupt):
        teach(out=tmp_path / "broken", callback=interrupt, reward_eyes=eyes, **settings)
    runs = (
        rather.resume(tmp_path / "broken", env=Spot, quiet=True),
        teach(out=tmp_path / "a", reward_eyes=eyes, **settings),
    )
    for name in ("policy.safetensors", "reward.safetensors"):
        assert (runs[0].path / name).read_bytes() == (runs[1].path / name).read_bytes()


@pytest.mark.parametrize("joint", [0, 1])
def test_only_the_joint_loss_carries_answers_into_the_policys_eyes(store, joint):
    run = training(
        store,
        Spot,
        labels=10,
        k=3,
        steps=400,
        reward={"joint": joint, "updates": 1},
        **QUICK | {"reward_eyes": SMALL | {"before": False}},
    )
    learner = run.loop.learner.learner
    # With PPO's own losses at zero, whatever moves the CNN is the preference term.
    learner.policy_loss = learner.value_loss = lambda _, batch: 0 * batch.inputs.sum()
    before = [each.detach().clone() for each in run.policy.encoder.parameters]
    while not run.loop.pacer.finished:
        run.turn()
    assert list(map(torch.equal, before, run.policy.encoder.parameters)) == [not joint] * 4
    assert not run.reward.segments  # none is held in memory


def test_a_brief_fit_reads_only_the_latest_answers_and_some_others(store):
    reward = {"updates": 2, "batch": 4, "epochs": 0, "first_epochs": 1}
    settings = QUICK | {"schedule": QUICK["schedule"] | {"checks": 0}}
    run, studied = training(store, Spot, labels=60, steps=400, reward=reward, **settings), []
    while not run.loop.pacer.finished:
        if "reward/loss" in run.turn().metrics:
            studied.append([n for n, each in enumerate(store.labels()) if {*each.query.items} <= {*run.reward.outputs}])
    first, _, last = studied
    assert first == list(range(12)) and last[-2:] == [58, 59] and last[0] < 36 and 8 <= len(last) < 12


@pytest.mark.parametrize("raters", [["one"], ["one", "two"]])
def test_a_brief_fit_loses_no_rater_preference_or_ending(raters):
    plan, environment = set_up(Slider, reward={"updates": 1, "batch": 4, "epochs": 0, "first_epochs": 1})
    rng, spaces = np.random.default_rng(0), environment.spaces
    observations, actions = rng.random((3, 2, spaces.observation.width), np.float32), np.zeros((1, 1), np.float32)
    segments = {
        id: Segment(each, actions, id == "a", 9 * (id == "a")) for id, each in zip("abc", observations, strict=True)
    }
    model = RewardEnsemble(spaces, Architecture(plan.config.reward.members, [4]), rng)
    trainer = RewardTrainer(model, None, segments, plan.config.reward, rng)

    def label(number, items, best):
        query = Query(number, "choice", tuple(items), 0, False, False)
        return Label(query, raters[number % len(raters)], Choice(best=best), (0, 1), None, 0, number, "key")

    for best in (None, None, 0):  # only the first answer shows an ending, and at first only it prefers anything
        used = trainer.load([label(0, "ab", 1), *(label(n, "bc", best) for n in range(1, 100))])
        trainer.fit(np.ones(len(used)))
        assert model.informed and model.ending != 0
    assert len(trainer.predictions()) == (4 if len(raters) == 1 else 100)


def test_an_l1_penalty_puts_the_credit_on_rare_events():
    class Cluttered(Slider):
        observation_space = gym.spaces.Box(-9, 9, (20,))

    def correlation(penalty):
        """Of steps that were not asked about. Only the first number matters, and it is seldom anything but 0."""
        plan, environment = set_up(Cluttered, reward={"output_l1": penalty, "updates": 300, "crop": 1})
        rng, actions = np.random.default_rng(0), np.zeros((10, 1), np.float32)
        seen = rng.standard_normal((400, 11, 20), np.float32)
        seen[..., 0] = (rng.random((400, 11)) < 0.08) & (np.arange(11) % 10 > 0)
        clips, events = {str(n): Segment(each, actions, False, 0) for n, each in enumerate(seen)}, seen[..., 0].sum(1)
        model, labels = RewardEnsemble(environment.spaces, Architecture(5, [32]), rng), []
        for n in np.flatnonzero(events[:100] != events[100:200]).tolist():
            query = Query(n, "choice", (str(n), str(n + 100)), 0, False, False)
            labels.append(Label(query, "one", Choice(best=int(events[n] < events[n + 100])), (0, 1), None, 0, n, "key"))
        trainer = RewardTrainer(model, None, clips, plan.config.reward, rng)
        trainer.fit(np.ones(len(trainer.load(labels))))
        found = [each.mean() for each in model.step_outputs(list(clips.values())[200:])]
        return np.corrcoef(found, events[200:])[0, 1]

    assert correlation(0.3) > 0.91 > correlation(0)


def test_labels_about_images_travel_through_an_export(marked, tmp_path):
    marked.export(tmp_path / "export")
    settings = {"teacher": "oracle", "answer": "marks", "steps": 200, "reward": {"updates": 1}}
    again = teach(labels_from=tmp_path / "export", policy_from=marked, out=tmp_path / "again", **settings)
    with Store(marked.path / "labels.db") as first, Store(again.path / "labels.db") as second:
        ids = [label.query.items[0] for label in second.labels()]
        assert len(ids) == 60 and list(map(first.item, ids)) == list(map(second.item, ids))
    assert (tmp_path / "export/labels.jsonl").stat().st_size < 60 * 11 * 16 * 24 * 3 / 10


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (Spot, {"learner": "trpo"}, "trpo takes no images"),
        (Spot, {"reward": {"joint": 1}}, "only the image after"),
        (Spot, {"screen": {"hide": [[0, 0, 16, 24]]}}, "is empty"),
        (Spot, {"screen": {"hide": [[99, 100, 0, 9]]}}, "outside the picture"),
        (Slider, {"reward": {"joint": 1}}, "needs images"),
        (Spot, {"reward": {"model": "sparse"}}, "gives images"),
        (Slider, {"screen": {"stack": 2}}, "one grey or RGB picture"),
        ("ALE/Pong-v5", {"env_kwargs": {"frameskip": 4}}, "screen.repeat"),
        ("CarRacing-v3", {"ppo": {"first_action": [0, 1]}}, "each continuous action: 3"),
        ("Pendulum-v1", {"preset": "chinafoeng"}, "CarRacing-v3 alone"),
        (Spot, {"screen": {"sketch": True}}, "CarRacing-v3 alone"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, env, settings, message):
    with pytest.raises(rather.RatherError, match=message):
        rather.teach(env, teacher="oracle", out=tmp_path / "run", **settings)


def balanced_accuracy(folder):
    rows = csv.DictReader((folder / "accuracy.csv").read_text("utf-8-sig").splitlines())
    return next(float(row["accuracy %"]) for row in rows if row["classes"] == "balanced")


def test_classifiers_learn_the_games_rewards_and_teach_a_new_agent(marked, tmp_path):
    settings = {"env": Spot, "steps": 500, "batch": 24, "learning_rate": 3e-3, "quiet": True}
    untrained = rather.classify(marked, updates=1, trials=2, out=tmp_path / "untrained", **settings)
    trained = rather.classify(marked, updates=150, out=tmp_path / "trained", **settings)
    assert balanced_accuracy(untrained) < 80 and balanced_accuracy(trained) > 97
    run = teach(reward_from=trained, steps=2000, out=tmp_path / "run")
    assert run.evaluate(10).mean_return > 17 and run.status()["labels"] == 0


def test_classifiers_learn_from_marks(marked, tmp_path):
    settings = {"marks": True, "members": 1, "updates": 150, "batch": 24, "learning_rate": 3e-3, "quiet": True}
    assert balanced_accuracy(rather.classify(marked, out=tmp_path, **settings)) > 90
    with ExitStack() as stack:
        source = _marks(RunFolder(marked), rather.load_policy(marked).spaces, stack)
        trained, tested = (
            {key for some in source(part) for key in some.fingerprints()} for part in ("training", "test")
        )
    assert trained and tested and not trained & tested


def test_classifying_needs_more_than_one_class(run):
    with pytest.raises(rather.RatherError, match="one class"):
        rather.classify(run, steps=10)
    with pytest.raises(rather.RatherError, match="marked clips"):
        rather.classify(run, marks=True)


def test_a_step_is_good_or_bad_only_by_a_majority():
    votes = np.array([[1, 1, -1, 1], [1, 0, -1, 1], [1, 0, -1, -1], [-1, 1, 0, -1]], np.float32)
    assert ClassifierEnsemble.verdict(None, votes).tolist() == [1, 0, -1, 0]
