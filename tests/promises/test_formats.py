"""What an earlier release stored opens, whole."""

import json
import shutil
from pathlib import Path

import pytest
from freeze import HERE, MATCH, POLICY, SITTING, outputs, rewrite_paths
from players import leftward, rightward
from toys import Slider, Spot, prefers_right

import rather
from rather.feedback.store import Store

FORMATS = sorted(Path(__file__).parent.glob("format-*"))
since_2 = pytest.mark.parametrize("inside_a_copy", FORMATS[1:], indirect=True, ids=lambda path: path.name)


@pytest.fixture(autouse=True, params=FORMATS, ids=lambda path: path.name)
def inside_a_copy(request, tmp_path, monkeypatch):
    copy = shutil.copytree(request.param, tmp_path.resolve() / "frozen")
    rewrite_paths(copy, HERE, str(copy))
    monkeypatch.chdir(copy)


def test_models_give_what_they_gave():
    for kind, expected in json.loads(Path("outputs.json").read_text()).items():
        assert outputs(kind) == pytest.approx(expected, abs=1e-3), kind


@pytest.mark.parametrize(("kind", "env"), [("control", Slider), ("pixels", Spot)])
def test_a_run_resumes(kind, env):
    status = rather.resume(kind, env=env, labels=12, steps=200, quiet=True).status()
    assert (status["labels"], status["steps"], status["finished"]) == (12, 200, True)


@pytest.mark.parametrize("source", ["control", "wrapper", "export/labels.jsonl", "export/labels.csv"])
def test_labels_start_a_new_run(source):
    run = rather.teach(Slider, teacher="oracle", labels_from=source, steps=100, quiet=True)
    assert run.status()["labels"] == 10


def test_a_study_is_still_done():
    before = sorted(Path("study/runs").iterdir())
    study = rather.study("study.toml", out="study", dry_run=True)
    assert all(map(study.is_done, study.cells)) and len(study.cells) == len(before) == 2
    assert "CartPole-v1" in rather.report("study").read_text(encoding="utf-8")


def test_text_runs_open_and_resume():
    (row,) = rather.text.convert("text-labels")
    assert sorted(row["ranks"]) == [0, 1]
    assert rather.Run("text-policy").status()["steps"] == 1
    assert rather.Run(rather.text.train("pairs.jsonl", steps=2, out="text-policy", **POLICY)).status()["steps"] == 2


def test_text_labels_are_not_exported_as_clips():
    with pytest.raises(rather.RatherError, match="rather text convert"):
        rather.Run("text-labels").export()


@since_2
def test_a_sparse_run_goes_back_to_a_snapshot_and_resumes():
    run = rather.Run("sparse")
    run.keep(run.status()["snapshots"][0])
    assert rather.resume("sparse", env=Slider, labels=12, steps=200, quiet=True).status()["labels"] == 12


@since_2
def test_a_run_on_recordings_resumes():
    assert rather.resume("recordings", teacher=prefers_right, labels=12, quiet=True).status()["labels"] == 12


@since_2
def test_demonstrations_can_be_scored(tmp_path):
    rather.score("sparse", "demonstrations", out=tmp_path / "scores", quiet=True)
    assert len((tmp_path / "scores/episodes.csv").read_text().splitlines()) == 1 + 4


@since_2
def test_a_comparison_goes_on():
    result = rather.compare([leftward, rightward], labels=8, **MATCH)
    with Store(Path("comparison/labels.db")) as store:
        assert (result.labels, result.win_rate) == (8, 0) and store.labels()[0].time < store.labels()[-1].time - 1


@since_2
def test_a_sitting_goes_on():
    folder = rather.text.teach(["the cat", "the dog"], labels=10, out="text-teaching", **SITTING)
    assert rather.Run(folder).status()["labels"] == 10
