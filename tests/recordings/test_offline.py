"""Teaching a reward on recordings, scoring by it, and comparing sets of them."""

import csv
import shutil

import numpy as np
import pytest
import writing
from players import leftward, rightward
from scenes import decode
from toys import Slider

import rather
from rather import RatherError
from rather.control.recordings.excerpts import Excerpt
from rather.control.recordings.library import Library
from rather.control.recordings.playback import Playback, environment_for
from rather.control.recordings.readers import open_recordings
from rather.feedback.store import Store

PLAYED = writing.play("Pendulum-v1", 12)


@pytest.fixture
def swings(tmp_path):
    return writing.minari(tmp_path / "swings-v0", "Pendulum-v1", PLAYED[:8])


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return writing.encoder(tmp_path_factory.mktemp("encoder"))


def upright(clip):
    return clip.observations[:, 0].sum()


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def held_out_correlation(run):
    seen, done = (np.concatenate([each[name][:200] for each in PLAYED[8:]]) for name in ("observations", "actions"))
    return np.corrcoef(rather.load_reward(run)(seen[:-1], done[:-1], seen[1:]), seen[:-1, 0])[0, 1]


def test_a_reward_is_learned_with_no_environment(swings, tmp_path):
    settings = {"recordings": swings, "teacher": upright, "labels": 25, "quiet": True}
    run = rather.teach(out=tmp_path / "run", **settings)
    assert held_out_correlation(run) > 0.9
    assert held_out_correlation(rather.teach(out=tmp_path / "control", raters="shuffled", **settings)) < 0.7
    assert (run.status()["kind"], run.status()["labels"], run.status()["finished"]) == ("recordings", 25, True)
    with pytest.raises(RatherError, match=r"has no agent.*--reward-from"):
        run.evaluate()

    assert [path.name for path in run.export()] == ["labels.jsonl", "labels.csv", "reward.safetensors"]
    again = rather.teach(out=tmp_path / "again", labels_from=run.path / "export", **settings)
    assert held_out_correlation(again) == pytest.approx(held_out_correlation(run))
    agent = rather.teach("Pendulum-v1", reward_from=run, steps=1000, out=tmp_path / "agent", quiet=True)
    assert agent.status()["finished"]


def test_it_resumes_exactly_and_follows_recordings_that_have_moved(swings, tmp_path):
    def crash(progress, _):
        if progress.labels == 5:
            raise SystemExit

    settings = {"recordings": swings, "teacher": "fallible", "labels": 8, "quiet": True}
    whole = rather.teach(out=tmp_path / "whole", **settings)
    with pytest.raises(SystemExit):
        rather.teach(out=tmp_path / "broken", callback=crash, **settings)
    moved = shutil.move(swings, tmp_path / "moved-v0")
    with pytest.raises(RatherError, match="--recordings PATH"):
        rather.resume(tmp_path / "broken")
    resumed = rather.resume(tmp_path / "broken", recordings=moved, quiet=True)
    assert held_out_correlation(resumed) == held_out_correlation(whole)
    assert rather.resume(resumed, labels=11, quiet=True).status()["labels"] == 11


def test_scores_join_back_by_episode_and_step(swings, tmp_path):
    run = rather.teach(recordings=swings, teacher="oracle", labels=25, out=tmp_path / "run", quiet=True)
    scores = rather.score(run, writing.npz(tmp_path / "others.npz", PLAYED[6:]), quiet=True)
    episodes, steps = table(scores.path / "episodes.csv"), table(scores.path / "steps.csv")
    returns = [each["rewards"].sum() for each in PLAYED[6:]]
    assert [row["episode"] for row in episodes] == list("012345") and len(steps) == 1200
    assert np.corrcoef([float(row["score"]) for row in episodes], returns)[0, 1] > 0.95
    assert scores.ranked[0].episode == str(np.argmax(returns))
    seen, done = PLAYED[7]["observations"], PLAYED[7]["actions"]
    row = next(row for row in steps if (row["episode"], row["step"]) == ("1", "7"))
    assert float(row["reward"]) == pytest.approx(rather.load_reward(run)(seen[7], done[7], seen[8]), abs=1e-3)

    with pytest.raises(RatherError, match=r"(?s)no usable episode.*shapes \[\(4,\)\], where \[\(3,\)\] are needed"):
        rather.score(run, writing.npz(tmp_path / "poles.npz", writing.play("CartPole-v1", 1)), out=scores.path)
    assert table(scores.path / "steps.csv") == steps


def test_a_reward_from_video_alone(encoder, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    levels = {f"={n}.mp4": rng.integers(20, 200) + np.arange(30) for n in range(12)}
    for name, greys in levels.items():
        writing.video(tmp_path / "videos" / name, greys)

    def bright(clip):
        assert clip.observations[0].mean() == pytest.approx(
            levels[clip.info[0]["episode"]][clip.info[0]["step"]], abs=4
        )
        return clip.observations.mean()

    settings = {"teacher": bright, "labels": 20, "encoder": encoder, "quiet": True}
    run = rather.teach(recordings=tmp_path / "videos", out=tmp_path / "run", **settings)
    dark, light = (np.full((32, 48, 3), grey, np.uint8) for grey in (50, 180))
    reward = rather.load_reward(run.export()[-1])
    assert reward(light, None, light) > reward(dark, None, dark) + 1

    scores = rather.score(run, tmp_path / "videos", quiet=True)
    assert np.corrcoef([each.score for each in scores.episodes], [levels[n].mean() for n in sorted(levels)])[0, 1] > 0.9
    assert table(scores.path / "episodes.csv")[0]["episode"] == "'=0.mp4"  # no formula
    monkeypatch.delattr("rather.control.nets.pretrained.PretrainedEncoder.__call__")  # all has been cached
    assert rather.score(run, tmp_path / "videos", quiet=True) == scores


def test_state_and_cameras_are_seen_together_unless_told(encoder, tmp_path):
    seen, arm = [], writing.lerobot(tmp_path / "arm", [20, 24])
    settings = {"recordings": arm, "teacher": lambda clip: seen.append(clip) or len(seen), "labels": 2, "quiet": True}
    rather.teach(encoder=encoder, out=tmp_path / "both", **settings)
    state, pictures = seen[-1].observations.values()
    assert pictures.mean((1, 2, 3)) == pytest.approx(10 * state, abs=4)
    assert rather.resume(tmp_path / "both", teacher=settings["teacher"], labels=3, quiet=True).status()["labels"] == 3
    rather.teach(encoder="none", out=tmp_path / "blind", **settings)
    assert list(seen[-1].observations) == ["observation.state"]
    with pytest.raises(RatherError, match="is not that of"):
        rather.Run(tmp_path / "blind").import_labels(tmp_path / "both")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": 100}, "learns only a reward"),
        ({"teacher": "oracle"}, "no rewards, which the oracle"),
        ({"port": 0}, "no video, and no environment"),
        ({"env": "CartPole-v1", "teacher": upright}, r"\[\(3,\)\], where \[\(4,\)\] are needed"),
    ],
)
def test_a_refusal_leaves_no_folder(tmp_path, settings, message):
    path = writing.npz(tmp_path / "a.npz", PLAYED, rewards=None)
    with pytest.raises(RatherError, match=message):
        rather.teach(recordings=path, out=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def film(path, env, number, first):
    reader = open_recordings(path)
    with Library(reader, 20) as library, Playback(reader, environment_for(reader, env, {}), 20) as playback:
        return decode(Excerpt.of(library, library.entries[number], first, 10).film(playback))[0]


def test_what_has_no_video_is_replayed_or_refused(tmp_path):
    played = writing.play("Slider-v0", 2)
    frames = film(writing.minari(tmp_path / "seeded", "Slider-v0", played), "toys:Slider-v0", 1, 20)
    assert [each.mean() for each in frames] == pytest.approx(128 + 100 * played[1]["observations"][21:31, 0], abs=3)
    with pytest.raises(RatherError, match="nor play it again"):
        film(writing.minari(tmp_path / "unseeded", "Slider-v0", played, seeded=False), "toys:Slider-v0", 1, 20)


@pytest.mark.parametrize(
    "env", ["Pendulum-v1", "Acrobot-v1", "Hopper-v5", "Ant-v5", "gymnasium_robotics:AdroitHandDoor-v1"]
)
def test_a_state_is_set_from_its_observation(env):
    import gymnasium as gym

    from rather.control.envs.suites import ask_suites

    wanted, other = writing.play(gym.make(env, max_episode_steps=9), 1)[0]["observations"][-1], gym.make(env).unwrapped
    other.reset(seed=5)
    ask_suites(lambda suite: suite.poser(other))(wanted)
    found = other._get_ob() if "Acrobot" in env else other._get_obs()
    assert found[:27] == pytest.approx(wanted[:27], abs=1e-4)
    assert "Door" not in env or found == pytest.approx(wanted, abs=5e-3)


def test_sets_of_recordings_are_ranked_from_each_episode_once(tmp_path):
    sets = [
        writing.npz(tmp_path / f"{act.__name__}.npz", writing.play(Slider(), count, act))
        for act, count in ((rightward, 12), (leftward, 14))
    ]
    settings = {"teacher": lambda clip: clip.observations.mean(), "stop_early": False, "quiet": True}
    result = rather.compare(sets, out=tmp_path / "out", **settings)
    assert (result.win_rate, result.labels, result.winner) == (1, 12, sets[0].as_posix())
    with Store(tmp_path / "out" / "labels.db") as store:
        dealt = [
            (origin, store.item(item).data)
            for each in store.labels()
            for origin, item in zip(each.query.origins, each.query.items, strict=True)
        ]
    assert len(set(dealt)) == 24
    with pytest.raises(RatherError, match="Compare recordings with recordings"):
        rather.compare([sets[0], "random"], env=Slider, **settings)


def test_an_agent_is_exported_as_a_minari_data_set(run, monkeypatch):
    import minari

    monkeypatch.chdir(run.path.parent)
    path = rather.Run(run.path.name).export(episodes=2)[0]
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(path.parent))
    data = minari.load_dataset(path.name)
    assert [each.rewards.sum() for each in data] == pytest.approx(run.evaluate(2).returns, abs=0.01)
    assert data.recover_environment().spec.id == "Pendulum-v1"
    totals = [each.total_reward for each in rather.score(run, path, quiet=True).episodes]
    assert [each.infos["learned_reward"].sum() for each in data] == pytest.approx(totals, abs=0.01)
