"""Each format gives the episodes that were put in, and a damaged one gives those that are whole."""

import json
import os
import pickle
import re
import shutil
import tracemalloc
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import writing
from toys import Spot

from rather import RatherError
from rather.control.recordings.library import Library
from rather.control.recordings.readers import open_recordings

V3 = Path(__file__).with_name("lerobot-v3")
PLAYED = writing.play("CartPole-v1", 4)


def read(path):
    return list(open_recordings(path).each(lambda each: each))


def greys(footage, steps):
    return [frame.mean() for frame in footage.frames(steps)]


def joined(name, part=slice(None)):
    return np.concatenate([each[name][part] for each in PLAYED])


def test_offsets_within_a_video_that_lerobot_wrote():
    episodes = read(V3)
    assert [(each.steps, each.task) for each in episodes] == [(13, "task 0"), (21, "task 1"), (17, "task 2")]
    for number, each in enumerate(episodes):
        front, side = (each.cameras[f"observation.images.{name}"] for name in ("front", "side"))
        assert front.path == episodes[0].cameras["observation.images.front"].path
        assert each.observations["observation.state"][:-1].tolist() == [[number, n] for n in range(each.steps)]
        assert greys(front, range(each.steps)) == pytest.approx(each.actions[:, 0], abs=1.9)  # frames differ by 4
        assert greys(side, [5, each.steps]) == pytest.approx(255 - each.actions[[5, -1], 0], abs=1.9)


ENDS = np.cumsum([len(each["actions"]) for each in PLAYED])
LAYOUTS = {
    "gymnasium": {},
    "d4rl": {
        "observations": joined("observations", slice(-1)),
        "next_observations": joined("observations", slice(1, None)),
    }
    | {"terminations": None, "truncations": None, "terminals": joined("terminations")},
    "imitation": {"observations": None, "obs": joined("observations"), "terminations": None, "indices": ENDS[:-1]},
    "by columns": {"observations": np.asfortranarray(joined("observations"))},
    "lengths": {"terminations": None, "truncations": None, "episode_lengths": np.diff([0, *ENDS])},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_npz_layouts(tmp_path, layout):
    episodes = read(writing.npz(tmp_path / "a.npz", PLAYED, **LAYOUTS[layout]))
    assert [each.name for each in episodes] == ["0", "1", "2", "3"]
    for found, played in zip(episodes, PLAYED, strict=True):
        assert all(
            np.array_equal(getattr(found, name), played[name]) for name in ("observations", "actions", "rewards")
        )
        assert found.terminated == (layout not in ("imitation", "lengths"))


def test_a_batch_and_a_folder_of_npz(tmp_path):
    played = writing.play("Slider-v0", 3)
    np.savez(tmp_path / "batch.npz", **{name: np.stack([each[name] for each in played]) for name in played[0]})
    writing.npz(tmp_path / "one.npz", played[:1])
    episodes = read(tmp_path)
    assert [each.name for each in episodes] == ["batch.npz#0", "batch.npz#1", "batch.npz#2", "one.npz"]
    assert np.array_equal(episodes[2].observations, played[2]["observations"])


PICTURES = np.zeros((3, 25, 16, 16, 3), np.uint8)


@pytest.mark.parametrize(
    ("arrays", "expected"),
    [
        ({"frames": PICTURES}, [25] * 3),
        ({"frames": PICTURES[0]}, [25]),
        ({"obs": np.zeros((3, 25, 2), int), "actions": np.zeros((3, 25))}, [25] * 3),
        (
            {"obs": np.zeros((30, 1, 3)), "actions": np.zeros((30, 1, 1)), "dones": np.arange(30)[:, None] == 9},
            [10, 20],
        ),
        ({"obs": np.zeros((30, 5, 5)), "actions": np.zeros(30), "reward": 3.2}, [30]),
        ({"obs": np.zeros((30, 2)), "episode_ends": np.arange(30) == 9}, [10, 20]),
        ({"obs": np.zeros((200, 4, 3)), "rewards": np.zeros((200, 4))}, "unclear which is time"),
        ({"obs": np.zeros((50, 2)), "frames": PICTURES[0]}, "25 frames for 50 steps"),
    ],
)
def test_the_axes_of_an_npz_are_understood_or_refused(tmp_path, arrays, expected):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(RatherError, match=expected) if isinstance(expected, str) else nullcontext():
        assert [each.steps for each in read(tmp_path)] == expected


def test_an_npz_for_each_episode_with_its_video(tmp_path):
    for steps in (12, 20):
        np.savez(tmp_path / f"{steps}.npz", obs=np.zeros((steps, 2)), dones=np.arange(steps) == steps - 1)
        writing.video(tmp_path / f"{steps}.mp4", 10 * np.arange(steps))
    short, long = read(tmp_path)
    assert (
        short.terminated and not long.terminated and greys(long.cameras["frames"], [15]) == pytest.approx([150], abs=3)
    )


class Bomb:
    def __init__(self, sign):
        self.sign = sign

    def __reduce__(self):
        return os.mkdir, (str(self.sign),)


def test_a_pickle_is_never_loaded(tmp_path):
    bomb = np.array([Bomb(tmp_path / "ran")])
    assert len(read(writing.npz(tmp_path / "infos.npz", PLAYED, infos=bomb))) == 4
    with pytest.raises(RatherError, match=r"seen.npz.*observations.npy holds object.*never loaded"):
        read(writing.npz(tmp_path / "seen.npz", PLAYED, observations=bomb))
    assert not (tmp_path / "ran").exists()
    pickle.loads(pickle.dumps(bomb))
    assert (tmp_path / "ran").exists()


def test_minari_by_any_of_its_folders(tmp_path):
    path = writing.minari(tmp_path / "space" / "poles-v0", "CartPole-v1", PLAYED)
    for given in (tmp_path, path, path / "data", path / "data" / "main_data.hdf5"):
        assert [(each.steps, each.seed, each.terminated) for each in read(given)] == [
            (len(each["actions"]), seed, True) for seed, each in enumerate(PLAYED)
        ]
    writing.minari(tmp_path / "space" / "poles-v1", "CartPole-v1", PLAYED)
    with pytest.raises(RatherError, match=r"2 data sets.*Name one"):
        read(tmp_path)


def test_minari_is_never_left_to_make_the_environment(tmp_path):
    file = writing.minari(tmp_path / "a", "CartPole-v1", PLAYED) / "data" / "metadata.json"
    file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if k != "action_space"}))
    with pytest.raises(RatherError, match=r"metadata.json.*declares no spaces"):
        read(tmp_path)


def test_images_among_observations_become_a_camera(tmp_path):
    played = writing.play(Spot(shape=(32, 48, 3)), 2)
    with Library(open_recordings(writing.npz(tmp_path / "a.npz", played)), 10) as library:
        assert (library.cameras, library.spaces.observation.width) == ([""], 0)
        (shown,) = library.entries[1].about.cameras[""].frames([7])
    assert np.array_equal(shown, played[1]["observations"][7])


def test_videos_as_people_keep_them(tmp_path):
    writing.video(tmp_path / "a.MP4", range(0, 200, 10))
    writing.video(tmp_path / "day 2" / "b é.webm", range(0, 200, 5), fps=20)
    (tmp_path / "._a.MP4").write_bytes(b"a resource fork")
    (tmp_path / "notes.txt").write_text("not a video")
    first, second = read(tmp_path)
    assert (first.name, first.steps, second.name) == ("a.MP4", 20, "day 2/b é.webm")
    assert greys(second.cameras[""], [0, 3, 19]) == pytest.approx([0, 30, 190], abs=7)  # at the first one's rate


def test_what_is_damaged_is_named_and_the_rest_is_kept(tmp_path):
    path = writing.lerobot(tmp_path / "arm", [12, 13, 14, 15, 16])
    (path / "data/chunk-000/episode_000001.parquet").write_bytes(b"PAR1")
    (path / "videos/chunk-000/observation.images.top/episode_000002.mp4").unlink()
    writing.video(path / "videos/chunk-000/observation.images.top/episode_000003.mp4", [0] * 5)
    with pytest.warns(UserWarning, match="2 usable episodes") as warned:
        assert [each.steps for each in read(path)] == [12, 16]
    for cause in ("000001.parquet cannot be read", "000002.mp4 cannot be played: No such", "000003.mp4.*ends before"):
        assert re.search(cause, str(warned[0].message))


def test_a_bad_episode_or_file_spares_the_others(tmp_path):
    seen = joined("observations")
    seen[ENDS[0] + 4] = np.nan
    whole = writing.npz(tmp_path / "a.npz", PLAYED, observations=seen).read_bytes()
    (tmp_path / "b.npz").write_bytes(whole[:-50])
    with pytest.warns(
        UserWarning, match=r"(?s)a.npz, episode 1: its observations are NaN.* step 3.*b.npz: File is not"
    ):
        assert len(read(tmp_path)) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"codebase_version": "v1.6"}, "reads v2 and v3"),
        ({"video_path": "../{video_key}.mp4"}, "leads outside"),
        ({"data_path": "{0.__class__}"}, "no usable episode"),
        (None, "info.json cannot be used: No such file"),
    ],
)
def test_a_lerobot_description_that_cannot_be_followed(tmp_path, change, message):
    file = shutil.copytree(V3, tmp_path / "arm") / "meta/info.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change)) if change else file.unlink()
    with pytest.raises(RatherError, match=message):
        read(tmp_path / "arm")


def test_memory_does_not_grow_with_the_steps(tmp_path):
    def peak(count):
        episode = {"observations": np.zeros((2001, 40), np.float32), "truncations": np.arange(2000) == 1999}
        path = writing.npz(tmp_path / f"{count}.npz", [episode | {"actions": np.zeros(2000)}] * count)
        tracemalloc.start()
        with Library(open_recordings(path), 30) as library:
            assert library.steps == 2000 * count
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(100) < 1.3 * peak(10)
