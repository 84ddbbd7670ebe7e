"""What a person gave, or waited for, is never recreated empty or overwritten by something worse."""

import errno
import json
import signal
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from harness import Served
from toys import Slider

import rather
from rather import RatherError
from rather.api import hints
from rather.feedback.store import Store
from rather.runs.files import read_json, write_json
from rather.runs.folder import RunFolder
from rather.runs.metrics import read_metrics


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["deleted", "emptied"])
def test_a_lost_store_is_refused_and_the_export_kept(run, damage):
    exported = run.export()[0]
    before = exported.read_bytes()
    damage(run.path / "labels.db")
    for action in (run.export, run.status, lambda: rather.resume(run, labels=30), lambda: run.import_labels(exported)):
        with pytest.raises(RatherError, match="missing or empty"):
            action()
    assert exported.read_bytes() == before


def test_without_its_checkpoint_a_run_goes_on_from_the_saved_policy(tmp_path):
    def interrupt(progress, policy):
        signal.raise_signal(signal.SIGINT)

    def score():
        return run.evaluate(5, env=Slider).mean_return

    run = rather.teach(Slider, teacher="oracle", labels=40, steps=8000, gamma=0.9, out=tmp_path, quiet=True)
    before, rows = score(), read_metrics(tmp_path)
    RunFolder(run).checkpoint.write_bytes(b"cut short")
    with pytest.raises(RatherError, match="delete it, to go on from the saved policy"):
        rather.resume(run, env=Slider, labels=44, steps=14_000, quiet=True)
    RunFolder(run).checkpoint.unlink()
    with pytest.raises(KeyboardInterrupt):
        rather.resume(run, env=Slider, labels=44, steps=14_000, quiet=True, callback=interrupt)
    assert score() == pytest.approx(before, abs=1.5) and before > -8  # an untrained policy gets about -25
    assert rather.resume(run, env=Slider, quiet=True).status()["steps"] == 14_000
    assert score() > -8 and read_metrics(tmp_path)[: len(rows)] == rows


@pytest.mark.parametrize("name", ["progress.json", "policy.safetensors", "reward.safetensors"])
def test_derived_files_are_rebuilt(run, name):
    before, status = (run.path / name).read_bytes(), run.status()
    (run.path / name).write_bytes(b"")
    assert run.status() == status
    assert rather.resume(run, quiet=True).status() == status
    assert name == "progress.json" or (run.path / name).read_bytes() == before
    assert rather.resume(run, labels=22, steps=3300, quiet=True).status()["steps"] >= 3300


def test_metrics_that_were_cut_in_mid_line_recover(run):
    path = run.path / "metrics.jsonl"
    path.write_bytes(path.read_bytes()[:-30])
    rather.resume(run, labels=22, steps=3600, quiet=True)
    assert [json.loads(line) for line in path.read_text().splitlines()] == read_metrics(run.path)


def test_a_start_that_fills_the_disk_can_be_repeated(run, tmp_path, monkeypatch):
    def start():
        return rather.teach("Pendulum-v1", teacher="oracle", labels_from=run, steps=800, out=tmp_path / "new")

    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(RatherError, match="repeat the command"):
        patch.setattr("os.fsync", no_space)
        start()
    assert start().status()["labels"] == 20


def test_a_start_that_was_killed_can_be_repeated_but_a_lone_store_is_kept(tmp_path):
    folder = RunFolder(tmp_path)
    folder.store.write_text("answers")
    with pytest.raises(RatherError, match="not an empty folder"):
        folder.check_unused()
    folder.store.unlink()
    killed = folder.starting()
    killed.__enter__()
    folder.store.write_text("half a store")
    with folder.starting():
        assert not folder.store.exists()


def test_a_file_that_windows_has_locked_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    refusals, replace = iter([True, True]), Path.replace

    def while_read(path, target):
        if next(refusals, False):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", while_read)
    write_json(tmp_path / "progress.json", {"steps": 1})
    assert read_json(tmp_path / "progress.json") == {"steps": 1}


def test_hints_are_quoted_for_the_platforms_shell(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)
    words = ["rather", "eval", r"runs\my run"]
    assert hints.shell(words) == r"rather eval 'runs\my run'"
    monkeypatch.setattr("sys.platform", "win32")
    assert hints.shell(words) == r'rather eval "runs\my run"'


def test_the_task_carries_over_with_the_labels_and_the_policy(tmp_path):
    task = {"env_kwargs": {"g": 3.0}, "gamma": 0.93, "ask": "Spin", "clip_steps": 10}
    quick = {"teacher": "oracle", "steps": 400, "quiet": True}
    first = rather.teach("Pendulum-v1", labels=4, out=tmp_path / "first", **task, **quick)

    def settings(name, **given):
        return rather.teach("Pendulum-v1", out=tmp_path / name, **quick, **given).config.model_dump(include={*task})

    assert settings("both", policy_from=first, labels_from=first) == task
    assert settings("told", labels_from=first, env_kwargs={}, ask="Rest") == task | {"env_kwargs": {}, "ask": "Rest"}
    assert settings("new goal", policy_from=first, labels=4) == task | {"ask": "", "clip_steps": 30}


class Pair(Slider):
    """Sees its position and a constant, under keys in either order."""

    def __init__(self, keys):
        super().__init__()
        self.observation_space = gym.spaces.Dict([(key, Slider.observation_space) for key in keys])

    def reset(self, **options):
        return self.seen(super().reset(**options)[0]), {}

    def step(self, action):
        position, *rest = super().step(action)
        return self.seen(position), *rest

    def seen(self, position):
        return {"at": position, "noise": self.np_random.uniform(-1, 1, 1).astype(np.float32)}


def test_a_dict_in_another_order_is_matched_by_name(tmp_path):
    def teach(name, keys, **settings):
        return rather.teach(lambda: Pair(keys), out=tmp_path / name, gamma=0.9, quiet=True, **settings)

    first = teach("first", ["at", "noise"], teacher="oracle", labels=40, steps=6000)
    second = teach("second", ["noise", "at"], reward_from=first, steps=6000)
    assert second.evaluate(5).mean_return > -10  # with the columns swapped, about -25
    third = teach("third", ["noise", "at"], policy_from=first, true_reward=True, steps=400)
    assert third.evaluate(5).mean_return == pytest.approx(first.evaluate(5).mean_return, abs=1)


def test_a_stale_reward_is_not_passed_on_in_silence_and_an_undone_exclusion_changes_nothing(run, tmp_path):
    status = run.status()
    with Store(RunFolder(run).store) as store:
        store.roster.exclude("crowd-1")
        with pytest.warns(UserWarning, match="Answers have changed"):
            rather.teach("Pendulum-v1", reward_from=run, steps=200, out=tmp_path / "new", quiet=True)
        store.roster.exclude("crowd-1", False)
    assert rather.resume(run, quiet=True).status() == status


def test_an_idle_page_hands_its_port_to_the_next_command(run):
    with Served("label", run.path, "--port", 0) as first:
        port = first.origin.rpartition(":")[2]
        with Served("label", run.path, "--port", port) as second:
            assert (second.origin, first.process.wait(10)) == (first.origin, 0)


def test_a_setting_with_no_effect_is_named(tmp_path):
    with pytest.warns(UserWarning, match="'ppo.batch' has no effect, because the learner is sac"):
        rather.teach(Slider, true_reward=True, steps=200, ppo={"batch": 8}, out=tmp_path, quiet=True)
