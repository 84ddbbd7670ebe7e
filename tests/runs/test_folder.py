import errno
import os

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rather.errors import RatherError
from rather.runs.checkpoints import load_state, save_state
from rather.runs.folder import RunFolder
from rather.runs.metrics import Metrics, read_metrics


def test_nested_state_reads_back(tmp_path):
    state = {"a": [np.arange(6).reshape(2, 3).T, {"b": np.array(0.5), "c": None}], "big": 2**100, "e": np.zeros(0)}
    save_state(tmp_path / "state", state)
    np.testing.assert_equal(load_state(tmp_path / "state"), state)


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    save_state(tmp_path / "state", {"version": 1})
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(RatherError, match="disk is full"):
        save_state(tmp_path / "state", {"version": 2})
    assert load_state(tmp_path / "state") == {"version": 1}
    assert [path.name for path in tmp_path.iterdir()] == ["state"]


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "state").write_bytes(b"\x80\x04pickle")
    with pytest.raises(RatherError, match="damaged"):
        load_state(tmp_path / "state")


def test_resumed_metrics_drop_what_followed_the_checkpoint(tmp_path):
    metrics = Metrics(tmp_path)
    metrics.log(1, {"x": 1})
    size = metrics.size
    metrics.log(2, {"x": 99})
    Metrics(tmp_path, size, step=1).log(2, {"x": 2})
    assert read_metrics(tmp_path) == [{"step": 1, "x": 1}, {"step": 2, "x": 2}]
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("x")
    assert [(event.step, event.value) for event in events] == [(1, 1), (2, 2)]


def test_a_newer_folder_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"format": 99}')
    with pytest.raises(RatherError, match="newer Rather"):
        RunFolder(tmp_path).read_manifest()


def test_default_folders_are_numbered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert RunFolder.numbered("ALE/Pong-v5").path.is_dir()
    assert RunFolder.numbered("ALE/Pong-v5").path.as_posix() == "runs/ALE-Pong-v5-2"
