"""What an earlier release stored opens, whole."""

import json
import shutil
from pathlib import Path

import pytest
from freeze import HERE, POLICY, outputs, rewrite_paths
from toys import Slider, Spot

import rather


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)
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
