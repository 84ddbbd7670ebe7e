import threading
import time
import uuid
from functools import partial
from urllib.parse import urlsplit

import gymnasium as gym
import httpx
import numpy as np
import pytest
from gymnasium.envs.toy_text import TaxiEnv
from gymnasium.utils.env_checker import check_env
from harness import until
from stable_baselines3 import PPO
from toys import Slider

import rather
from rather.control.diagnostics.evaluation import evaluate
from rather.feedback.store import Store


def drive(env, steps):
    """Random steps. Yields each one's rewards."""
    env.reset(seed=0)
    env.action_space.seed(0)
    vector = isinstance(env, gym.vector.VectorEnv)
    for _ in range(steps):
        _, rewards, terminated, truncated, _ = env.step(env.action_space.sample())
        yield rewards
        if not vector and (terminated or truncated):
            env.reset()


def test_an_unmodified_outside_learner_learns_from_it():
    def score(teacher):
        with rather.PreferenceWrapper(Slider(), teacher=teacher, labels=30, steps=6000, schedule={"rounds": 6}) as env:
            model = PPO("MlpPolicy", env, n_steps=512, learning_rate=2e-3, gamma=0.9, seed=0).learn(6000)
            assert env.labels == 30
        return evaluate(lambda seen: model.predict(seen, deterministic=True)[0], Slider(), 20, 0).mean_return

    assert score("oracle") > -8 > -30 > score(lambda clip: -clip.observations.mean())


@pytest.mark.filterwarnings("ignore")
def test_it_passes_gymnasiums_checker(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with rather.PreferenceWrapper(gym.make("Pendulum-v1"), teacher="oracle") as env:
        check_env(env, skip_render_check=True)
        assert env.spec.additional_wrappers[-1].name == "PreferenceWrapper"


def test_labels_fall_over_the_first_20000_steps_and_the_folder_outlives_it(tmp_path):
    with rather.PreferenceWrapper(Slider(), teacher="oracle", labels=30, out=tmp_path) as env:
        counts = [env.labels for _ in drive(env, 21_000)]
        step = ([0.1], [0], [0.1])
        assert rather.load_reward(tmp_path)(*step) == env.reward_model(*step)
    assert (counts[900], counts[1100], counts[-1]) == (0, 6, 30)
    assert counts[10_000] - counts[1100] > counts[19_000] - counts[10_000] > 0
    assert rather.Run(tmp_path).status()["finished"]
    with pytest.raises(rather.RatherError, match="outside learner"):
        rather.resume(tmp_path)


def test_a_judge_gets_info_and_a_learner_gets_action_masks(tmp_path):
    class Taxi(gym.Wrapper):
        def action_masks(self):
            return self.unwrapped.action_mask(self.unwrapped.s)

    def judge(clip):
        clips.append(clip)
        return clip.actions.sum()

    clips, taxi = [], gym.wrappers.TimeLimit(Taxi(TaxiEnv()), 20)
    settings = {"labels": 4, "steps": 200, "out": tmp_path}
    with rather.PreferenceWrapper(taxi, teacher=judge, **settings) as env:
        assert any(list(drive(env, 200)))
    for clip in clips:
        masks = [taxi.unwrapped.action_mask(int(state)).tolist() for state in clip.next_observations]
        assert [info["action_mask"].tolist() for info in clip.info] == masks

    for wrapper in (env, rather.LearnedRewardWrapper(taxi, tmp_path)):
        assert (wrapper.action_masks() == taxi.env.action_masks()).all()
    assert not rather.LearnedRewardWrapper(TaxiEnv(), tmp_path).has_wrapper_attr("action_masks")


class Wired(Slider):
    """It holds what cannot be copied, as a driver of real hardware does."""

    def __init__(self):
        super().__init__("rgb_array")
        self.port = threading.Lock()


class Unique(Slider):
    """It can be pickled, but no copy can be opened."""

    def __reduce__(self):
        return open, ("",)


@pytest.mark.parametrize(
    "wrap",
    [
        partial(rather.PreferenceWrapper, Slider()),
        partial(rather.PreferenceWrapper, Wired()),
        partial(rather.PreferenceWrapper, Unique("rgb_array"), exclusive=True),
        lambda **settings: rather.VectorPreferenceWrapper(gym.make_vec("Slider-v0", 2), **settings),
    ],
    ids=["copied", "uncopyable", "exclusive", "vector"],
)
def test_a_person_paces_the_outside_learner(tmp_path, capsys, wrap):
    env = wrap(labels=4, steps=800, out=tmp_path, port=0, no_browser=True)
    url, rewards = urlsplit(capsys.readouterr().out.strip()), []
    learner = threading.Thread(target=lambda: rewards.extend(drive(env, 900)), daemon=True)
    learner.start()
    with httpx.Client(base_url=f"http://{url.netloc}/api/v1", trust_env=False) as client:
        client.headers["Authorization"] = f"Bearer {url.query.removeprefix('token=')}"
        until(lambda: client.post("/leases").json())
        time.sleep(0.5)
        assert len(rewards) < 200
        for _ in range(4):
            query = until(lambda: client.post("/leases").json())[0]["id"]
            client.post(
                "/answers", json={"key": uuid.uuid4().hex, "query": query, "answer": {"kind": "choice", "best": 0}}
            )
        learner.join(60)
    assert len(rewards) == 900 and np.any(rewards[-5:])

    # What was filmed is what the learner did.
    run = env._collector.training
    seen = {float(step[0]) for episode in run.buffer._played for step in episode.observations}
    assert all(seen.issuperset(clip.observations[:, 0].tolist()) for clip in run.reward.segments.values())
    env.close()
    with Store(tmp_path / "labels.db") as store:
        assert store.label_count() == 4


def test_a_saved_reward_replaces_the_environments_or_mixes_with_it(run):
    def rewards(**weights):
        env = gym.make("Pendulum-v1")
        return np.array(list(drive(rather.LearnedRewardWrapper(env, run, **weights) if weights else env, 5)))

    learned, own = rewards(weight=1), rewards()
    assert not np.allclose(learned, own) and learned.std() > 0
    assert rewards(weight=0.5, env_weight=2) == pytest.approx(0.5 * learned + 2 * own)
    with pytest.raises(rather.RatherError, match="space is not that of"):
        rather.LearnedRewardWrapper(gym.make("CartPole-v1"), run)
