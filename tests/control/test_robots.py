import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from harness import RATHER
from toys import Slider, set_up

import rather
from rather.control.config.config import Config
from rather.control.envs.suites.mujoco import POOLED


def state_behind(env, observation):
    """Positions and velocities that a first observation stands for."""
    robot, name = env.unwrapped, env.spec.name
    if name == "Reacher":
        angles = np.arctan2(observation[2:4], observation[:2])
        return np.r_[angles, observation[4:6]], np.r_[observation[6:8], 0, 0]
    if name == "InvertedDoublePendulum":
        return np.r_[observation[0], np.arctan2(observation[1:3], observation[3:5])], observation[5:8]
    hidden = {"Ant": 2, "Swimmer": 2, "InvertedPendulum": 0}.get(name, 1)
    values = np.r_[np.zeros(hidden), observation]
    return values[: robot.model.nq], values[robot.model.nq :][: robot.model.nv]


@pytest.mark.parametrize("name", POOLED)
def test_envpool_steps_as_the_stock_environment_does(name):
    plan, environment = set_up(name, envs=1, threads=1)
    pool, env = plan.config.open_vector_env(environment), environment.make_for_evaluation(1000)
    rng = np.random.default_rng(0)
    assert plan.config.pool_task()
    for _ in range(3):
        env.reset(seed=0)
        env.unwrapped.set_state(*state_behind(env, pool.reset(0, seed=0)))
        for action in rng.uniform(-1, 1, (20, *env.action_space.shape)).astype(np.float32):
            (pooled,), stock = zip(*pool.step([action])[:4], strict=True), env.step(action)
            assert pooled[0] == pytest.approx(stock[0], abs=1e-3)
            assert pooled[1:] == (pytest.approx(stock[1], abs=1e-3), *stock[2:4])
            if stock[2]:
                break


@pytest.mark.parametrize(
    ("settings", "pooled"),
    [
        ({}, True),
        ({"envpool": False}, False),
        ({"teacher": "human"}, False),
        ({"env_kwargs": {"healthy_reward": 2}}, False),
        ({"fall_penalty": 1}, False),
    ],
)
def test_envpool_is_used_only_where_it_matches(settings, pooled):
    assert bool(Config.parse({"env": "Hopper-v5", "teacher": "oracle"} | settings).pool_task()) == pooled


def test_a_run_in_envpool_resumes_exactly(tmp_path):
    def interrupt(progress, policy):
        if progress.steps > 1500:
            signal.raise_signal(signal.SIGINT)

    teach = partial(rather.teach, "Hopper-v5", true_reward=True, steps=3000, envs=4, quiet=True)
    with pytest.raises(KeyboardInterrupt):
        teach(out=tmp_path / "broken", callback=interrupt, threads=2)
    runs = rather.resume(tmp_path / "broken", quiet=True), teach(out=tmp_path / "whole", threads=1)
    plain = teach(out=tmp_path / "plain", envpool=False)
    resumed, whole, other = ((run.path / "policy.safetensors").read_bytes() for run in (*runs, plain))
    assert resumed == whole != other


@pytest.mark.filterwarnings("ignore:.*latest versioned")
@pytest.mark.parametrize("name", ["Hopper-v5", "Hopper"])
def test_with_a_fall_penalty_the_papers_hopper_never_ends_and_pays_nothing_for_torque(name):
    config = Config.from_values({"env": name, "preset": "christiano2017", "fall_penalty": 10})
    ours, stock = config.training_environment(config.env).make(1000), gym.make("Hopper-v5")
    ours.reset(seed=0), stock.reset(seed=0)
    fell = False
    while not fell:
        (_, reward, ended, *_), (_, usual, fell, _, info) = ours.step(np.ones(3)), stock.step(np.ones(3))
        assert not ended and reward == pytest.approx(usual - info["reward_ctrl"] - 10 * fell)
    assert (config.clip_steps, config.trpo.entropy, config.reward.members) == (60, 0.01, 3)


def test_mujoco_prints_nothing_and_leaves_no_log(tmp_path):
    words = ["teach", "HalfCheetah-v5", "--true-reward", "--steps", "100", "--quiet", "--out", "run"]
    for command in (words, ["eval", "run", "--episodes", "1", "--json"]):
        finished = subprocess.run([*RATHER, *command], cwd=tmp_path, capture_output=True, text=True, check=True)
        assert "WARNING" not in finished.stdout + finished.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


LOOK_FAR_AWAY = """
import sys, numpy as np
from toys import set_up
from rather.control.video.replay import Replayer
plan, environment = set_up(sys.argv[1])
camera = Replayer(environment, plan.config.camera_settings)
robot = camera._renderer.env.unwrapped
robot.set_state(robot.data.qpos + 500 * (np.arange(robot.model.nq) == 0), robot.data.qvel)
picture = [camera._renderer.pictures()[0].pixels for _ in range(2)][-1].astype(int)
print((picture[..., 0] - picture[..., 2] > 25).mean(), picture[-30:].std())
camera.close()
"""


@pytest.mark.parametrize("name", ["Ant-v5", "HalfCheetah-v5", "Hopper-v5", "Swimmer-v5", "Walker2d-v5"])
def test_the_camera_follows_a_robot_over_an_endless_chequered_floor(opengl, name):
    # In a process of its own, as in a run: OpenGL contexts do not mix.
    printed = subprocess.check_output([sys.executable, "-c", LOOK_FAR_AWAY, name], cwd=Path(__file__).parents[1])
    brown, contrast = map(float, printed.split())
    assert brown > 0.003 and contrast > 20


def test_short_clips_are_drawn_from_as_many_steps_as_usual():
    usual, short = (set_up(Slider, clip_steps=steps)[0].config for steps in (20, 1))
    assert short.reward.recent_clips == usual.reward.recent_clips * 20


def test_a_setting_outside_its_table_is_pointed_there():
    with pytest.raises(rather.RatherError, match=r"'members' belongs in a table: \[reward\]"):
        Config.from_values({"env": "Hopper-v5", "members": 1})


def test_sac_looks_further_ahead_where_steps_are_brief():
    slow, high_rate = (set_up(name)[0].config.sac for name in ("HalfCheetah-v5", "Hopper-v5"))
    assert (slow.lookahead, slow.steps_per_update, high_rate.lookahead, high_rate.steps_per_update) == (1, 8, 4, 8)
    assert set_up("BipedalWalker-v3")[0].config.sac == high_rate  # at 50 steps a second
    brief = set_up("Reacher-v5")[0].config.sac  # at 50 too, but its horizon is ten steps
    assert (brief.lookahead, brief.steps_per_update, brief.hidden, slow.hidden) == (1, 16, (64, 64), (128, 128))
    assert set_up("Swimmer-v5", gamma=0.999)[0].config.sac.lookahead == 15
