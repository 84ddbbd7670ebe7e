"""The reward reflects the answers that stand, and no others."""

import json

import numpy as np
import pytest
from test_runs import Crash, crash_at
from toys import Slider

import rather
from rather.feedback.answers import Choice
from rather.feedback.store import Store
from rather.runs.folder import RunFolder

QUICK = {"steps": 1200, "quiet": True}
INVERTED = [{"name": "careful"}, {"name": "wrong", "flip": 1}, {"name": "worse", "flip": 1}]


def gap(reward):
    """How much better it finds the place that the slider is to be held at than the far end."""
    return reward([0.5], [0], [0.5]) - reward([-0.9], [0], [-0.9])


def exclude(store):
    for name in ("wrong", "worse"):
        store.roster.exclude(name)


def undo(store):
    for label in store.labels():
        if label.rater != "careful":
            store.undo(f"undo-{label.id}", label.query.id, label.rater, label.key)


def change(store):
    for label in store.labels():
        if label.rater != "careful":
            store.record(
                f"new-{label.id}", label.query.id, label.rater, Choice(best=1 - label.answer.best), revise=True
            )


@pytest.mark.parametrize("retract", [exclude, undo, change])
def test_what_is_taken_back_leaves_no_trace_in_the_reward(tmp_path, retract):
    # With so slight a fit, training on from the old weights would leave the reward upside down.
    reward = {"updates": 10, "epochs": 0, "weigh_raters": False}
    settings = QUICK | {"labels": 45, "overlap": 0, "reward": reward, "steps": 9000}
    settings["schedule"] = {"rounds": 30, "checks": 0}
    run = rather.teach(Slider, teacher="oracle", raters=INVERTED, out=tmp_path, **settings)
    folder = RunFolder(run)
    with Store(folder.store) as store:
        retract(store)
        store.done = True
    assert "have changed since" in run.status()["notices"][-1]
    seen = [gap(rather.load_reward(run))]
    rather.resume(run, env=Slider, steps=9300, quiet=True)
    assert seen[0] < -0.5 and gap(rather.load_reward(run)) > 1.5
    assert run.status()["notices"] == []


def test_with_the_only_rater_excluded_nothing_is_trained(tmp_path):
    run = rather.teach(Slider, teacher="oracle", labels=8, out=tmp_path, **QUICK)
    before = RunFolder(run).policy.read_bytes()
    with Store(RunFolder(run).store) as store:
        store.roster.exclude("oracle")
    with pytest.raises(rather.RatherError, match="every rater is excluded"):
        rather.resume(run, env=Slider)
    assert RunFolder(run).policy.read_bytes() == before


def test_a_trained_agent_is_not_trained_on_no_reward(tmp_path, capsys):
    first = rather.teach(Slider, teacher="oracle", labels=8, out=tmp_path / "first", **QUICK)
    settings = QUICK | {"steps": 6000, "quiet": False}
    run = rather.teach(Slider, teacher=lambda clip: 0, policy_from=first, out=tmp_path / "ties", **settings)
    assert np.array_equal(*(rather.load_policy(each).layers[0][0] for each in (first, run)))
    assert "no answer that counts prefers anything" in capsys.readouterr().err


def test_excluded_answers_are_asked_for_again(tmp_path):
    run = rather.teach(Slider, teacher="oracle", raters=INVERTED, labels=12, out=tmp_path, **QUICK)
    with Store(RunFolder(run).store) as store:
        exclude(store)
        assert store.label_count() < 12
        rather.resume(run, env=Slider, steps=2000, quiet=True)
        assert [label.rater for label in store.counted_labels()] == ["careful"] * 12


def test_labels_imported_into_an_unfinished_run_are_trained_on(tmp_path):
    wrong = {"teacher": "oracle", "raters": [{"name": "wrong", "flip": 1}], "schedule": {"first_share": 1}}
    other = rather.teach(Slider, labels=60, seed=1, out=tmp_path / "other", **QUICK | wrong)
    with pytest.raises(Crash):
        rather.teach(Slider, teacher="oracle", labels=6, out=tmp_path / "run", callback=crash_at(700), **QUICK)
    run = rather.Run(tmp_path / "run")
    run.import_labels(other.path)
    rather.resume(run, env=Slider, quiet=True)
    assert gap(rather.load_reward(run)) < -1
    assert "wrong" in json.loads(RunFolder(run).insights.read_text())["raters"]


def test_the_dashboards_curve_rescores_all_play_by_todays_reward(tmp_path):
    def curve():
        return np.array(RunFolder(run).read_insights()["predicted"])[:, 1]

    run = rather.teach(Slider, teacher="oracle", labels=12, steps=5000, gamma=0.9, out=tmp_path, quiet=True)
    first = curve()
    with Store(RunFolder(run).store) as store:
        for label in store.labels():
            store.record(
                f"new-{label.id}", label.query.id, label.rater, Choice(best=1 - label.answer.best), revise=True
            )
    rather.resume(run, env=Slider, steps=5200, quiet=True)
    assert first[-4:].mean() > first[:4].mean()
    assert np.corrcoef(first, curve()[: len(first)])[0, 1] < -0.9
