"""VectorPreferenceWrapper on each library's vector environments. `make test-lowest` runs it on old Gymnasium too."""

from functools import partial
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from toys import Counter, Slider

import rather

BRIEF = {"labels": 10, "steps": 200, "clip_steps": 4}
PERSON = {"labels": 4, "port": 0, "no_browser": True}


def judge(clips):
    """It keeps what it is shown in `clips`."""
    return lambda clip: clips.append(clip) or clip.actions.sum()


class Telling(Counter):
    metadata: ClassVar = {}

    def reset(self, **options):
        return super().reset(**options)[0], {"fresh": True}

    def step(self, action):
        *result, _ = super().step(action)
        count = int(self.count[0])
        return *result, {"count": count, "more": {"length": self.length}} | ({"odd": True} if count % 2 else {})


class Fenced(Slider):
    """It may only move towards the middle."""

    action_space = gym.spaces.Discrete(2)

    def action_masks(self):
        return np.array([self.position[0] > 0, self.position[0] <= 0])

    def reset(self, **options):
        return super().reset(**options)[0], {"action_mask": self.action_masks()}

    def step(self, action):
        assert self.action_masks()[action]
        self.position = self.position + np.float32(0.1 if action else -0.1)
        return self.position, 0.0, False, True, {"action_mask": self.action_masks()}


def drive(env, steps, mode=AutoresetMode.NEXT_STEP):
    """The rewards of random steps."""
    actions, rewards = batch_space(env.single_action_space, env.num_envs), []
    actions.seed(0)
    env.reset()
    for _ in range(steps):
        _, paid, terminated, truncated, _ = env.step(actions.sample())
        rewards.append(paid)
        if mode is AutoresetMode.DISABLED and any(terminated | truncated):
            env.reset(options={"reset_mask": terminated | truncated})
    return np.array(rewards)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("terminates", "around"), [(False, gym.vector.VectorWrapper), (True, DictInfoToList)])
def test_no_clip_spans_a_reset_and_each_step_has_its_own_info(mode, terminates, around):
    envs = SyncVectorEnv([partial(Telling, 3, terminates), partial(Telling, 4, terminates)], autoreset_mode=mode)
    SyncVectorEnv([Telling])  # such as a learner scores in
    with rather.VectorPreferenceWrapper(around(envs), teacher=judge(clips := []), **BRIEF) as env:
        rewards = drive(env, 160, mode)
        assert env.labels == 10
        assert {episode.true_return for episode in env._collector.training.buffer._played} == {3, 4}
    assert envs.closed and len(clips) >= 20
    for clip in clips:
        counts = clip.next_observations.ravel().tolist()
        assert (clip.next_observations == clip.observations + 1).all() and counts[-1] >= 3
        assert clip.terminated == terminates
        length = {"length": clip.info[0]["more"]["length"]}
        assert clip.info == [{"count": n, "more": length} | ({"odd": True} if n % 2 else {}) for n in counts]
    dropped = np.arange(100, 160) % 4 == 3 if mode is AutoresetMode.NEXT_STEP else np.zeros(60, bool)
    assert ((rewards[100:, 0] == 0) == dropped).all()


def envpool(name, **options):
    return pytest.importorskip("envpool").make_gymnasium(name, num_envs=3, num_threads=1, **options)


@pytest.mark.filterwarnings("ignore:.*precision lowered")
@pytest.mark.parametrize(
    ("make", "mode"),
    [
        (partial(envpool, "CartPole-v1"), AutoresetMode.NEXT_STEP),
        (partial(envpool, "CartPole-v1"), AutoresetMode.DISABLED),  # the learner resets the copies that end
        (lambda: RecordEpisodeStatistics(envpool("CartPole-v1")), AutoresetMode.NEXT_STEP),
        (partial(gym.make_vec, "CartPole-v1", 3, "vector_entry_point"), AutoresetMode.NEXT_STEP),
        (partial(gym.make_vec, "CartPole-v1", 3, "sync"), AutoresetMode.NEXT_STEP),
        (partial(gym.make_vec, "CartPole-v1", 3, "async", {"context": "spawn"}), AutoresetMode.NEXT_STEP),
    ],
    ids=["envpool", "envpool-reset", "envpool-wrapped", "native", "sync", "async"],
)
def test_each_kind_of_vector_environment_gives_real_transitions(make, mode):
    with rather.VectorPreferenceWrapper(make(), teacher=judge(clips := []), **BRIEF) as env:
        assert drive(env, 160, mode)[-20:].any() and env.labels == 10
        assert min(episode.true_return for episode in env._collector.training.buffer._played) > 5
    for clip in clips:
        before, after = clip.observations, clip.next_observations
        assert after[:, 0] == pytest.approx(before[:, 0] + 0.02 * before[:, 1], abs=1e-5)
        assert ((after[:, 1] > before[:, 1]) == clip.actions).all()


@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_envpool_gives_dict_observations_and_its_info_to_a_judge():
    with rather.VectorPreferenceWrapper(envpool("MiniGrid-Empty-5x5-v0"), teacher=judge(clips := []), **BRIEF) as env:
        drive(env, 100)
    assert {clip.info[0]["env_id"] for clip in clips} == {0, 1, 2}
    for clip in clips:
        assert set(np.diff([info["elapsed_step"] for info in clip.info])) <= {1}


@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_what_envpool_cannot_do_is_refused_at_once(tmp_path):
    with pytest.raises(rather.RatherError, match="Leave EnvPool's batch_size unset"):
        rather.VectorPreferenceWrapper(envpool("Pendulum-v1", batch_size=2), teacher="oracle")
    with pytest.raises(rather.RatherError, match=r"^The episodes of .* cannot be filmed for a person"):
        rather.VectorPreferenceWrapper(envpool("Pendulum-v1"), out=tmp_path / "run", **PERSON)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_masks_are_those_of_the_episodes_that_are_seeded_for_a_person(tmp_path, mode):
    envs = RecordEpisodeStatistics(SyncVectorEnv([Fenced] * 2, autoreset_mode=mode))
    with rather.VectorPreferenceWrapper(envs, out=tmp_path, **PERSON) as env:
        observations, infos = env.reset(seed=0)
        for _ in range(40):
            assert (infos["action_mask"][:, 0] == (observations[:, 0] > 0)).all()
            assert (env.action_masks() == infos["action_mask"]).all()
            observations, *_, infos = env.step(infos["action_mask"].argmax(1))


def test_asking_for_masks_that_it_lacks_leaves_the_workers_running():
    envs = AsyncVectorEnv([partial(gym.make, "CartPole-v1")], context="spawn")
    with rather.VectorPreferenceWrapper(envs, teacher="oracle") as env:
        assert not hasattr(env, "action_masks")
        assert drive(env, 3).shape == (3, 1)
