"""Environments as people write them: each works, or gets one message before a folder is made."""

import threading
from functools import partial
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TimeLimit
from toys import Slider

import rather
from rather import RatherError
from rather.control.config.config import Config
from rather.studies.control_runs import assess

SHORT = {"teacher": "oracle", "labels": 2, "steps": 200, "quiet": True}


class Altered(Slider):
    """Gives what `step` and `reset` make of a sound environment's results."""

    def __init__(self, step=lambda *result: result, reset=lambda *result: result):
        super().__init__()
        self.alter_step, self.alter_reset = step, reset

    def reset(self, **options):
        return self.alter_reset(*super().reset(**options))

    def step(self, action):
        return self.alter_step(*super().step(action))


class Unseeded(Slider):
    def reset(self):
        return super().reset()


class Modernised(gym.Wrapper):
    def step(self, action):
        observation, reward, done, info = self.env.step(action)
        return observation, reward, False, done, info


class Spaceless(gym.Env):
    action_space = spaces.Discrete(2)


class Robot(Slider):
    """Its port can be held by one copy at a time."""

    port, refusals = threading.Lock(), 0

    def __init__(self, waits=False):
        super().__init__()
        if not self.port.acquire(waits):
            Robot.refusals += 1
            raise OSError("the port is busy")
        self.holds = True

    def close(self):
        if self.holds:
            self.holds = False
            self.port.release()


def four_values(observation, reward, terminated, truncated, info):
    return observation, reward, terminated or truncated, info


def normalised():
    return TimeLimit(gym.wrappers.ClipAction(NormalizeObservation(Slider())), 40)


OldEnv = type("Env", (), {"__module__": "gym.core"})
gym.register("FourValues-v0", partial(Altered, four_values), max_episode_steps=40)
gym.register("Normalised-v0", normalised)
gym.register("Old-v0", type("Maze", (OldEnv,), {}))
gym.register("Robot-v0", Robot)


def adapted(env, **settings):
    config = Config.from_values({"env": env if isinstance(env, str) else "python:make", "teacher": "oracle"} | settings)
    return config.adapted_to(config.training_environment(env))


@pytest.mark.parametrize(
    "env",
    [
        partial(Altered, lambda seen, reward, *rest: (seen, np.array([reward]), *rest)),
        partial(Altered, lambda seen, reward, *rest: (seen, reward, rest[0], np.array([rest[1]]), None)),
        partial(Altered, reset=lambda seen, _: (seen, None)),
        partial(Altered, lambda seen, *rest: (seen + 5, *rest)),
        lambda: Modernised(Altered(four_values)),
    ],
    ids=["reward in an array", "flag in an array, no info", "no info from reset", "past its bounds", "converted"],
)
def test_what_has_a_plain_meaning_is_taught_and_scored(tmp_path, env):
    score = rather.teach(env, out=tmp_path, envs=2, **SHORT).evaluate(2)
    assert score.lengths == [40, 40] and -60 < score.mean_return < 0


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (partial(Altered, four_values), r"Altered.step\(\) returned 4 values.*set truncated at a time limit"),
        (f"{__name__}:FourValues-v0", r"Altered.step\(\) returned 4 values"),
        (partial(Altered, lambda *_: None), r"step\(\) returned nothing. Return 5"),
        (partial(Altered, reset=lambda seen, _: seen), r"reset\(\) returned one value. Return 2: observation, info"),
        (partial(Altered, reset=lambda *_: np.zeros(2)), r"reset\(\) returned one value"),
        (lambda: TimeLimit(Unseeded(), 9), r"Unseeded.reset\(\) takes no seed"),
        (partial(Altered, lambda seen, _, *rest: (seen, None, *rest)), "the reward None.*or 0"),
        (partial(Altered, lambda seen, _, *rest: (seen, np.nan, *rest)), "the reward nan"),
        (partial(Altered, lambda seen, _, *rest: (seen, np.ones(2), *rest)), "one finite number"),
        (partial(Altered, lambda seen, reward, *_: (seen, reward, np.ones(2), False, {})), "one bool for each"),
        (partial(Altered, lambda _, *rest: (np.ones(3), *rest)), r"step\(\).*outside its observation_space.*\(1,\)"),
        (partial(Altered, reset=lambda seen, info: (seen[None], info)), r"reset\(\).*an extra axis"),
        (partial(Altered, lambda seen, *rest: (seen * np.inf, *rest)), "observation that is NaN or infinite"),
        (Spaceless, "no observation_space"),
        (OldEnv, "for the old Gym.*shimmy"),
        (f"{__name__}:Old-v0", "update the environment class"),
        (lambda: gym.make_vec("Pendulum-v1"), "Return a single environment"),
        (lambda size: Slider(), "--env-kwargs.*missing.*'size'"),
        ("Labyrinth-v7", "as module:Labyrinth-v7"),
        ("toys:Labyrinth-v7", "toys neither registers"),
        (normalised, "NormalizeObservation.*Take that wrapper off"),
        ("Normalised-v0", "NormalizeObservation"),
        (lambda: NormalizeReward(Slider()), "NormalizeReward.*Take that wrapper off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_gets_its_remedy_before_a_folder_is_made(tmp_path, env, message):
    with pytest.raises(RatherError, match=message):
        rather.teach(env, out=tmp_path / "run", **SHORT)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("env", [partial(Altered, lambda *_: 1 / 0), lambda: 1 / 0])
def test_the_users_own_exception_keeps_its_traceback(tmp_path, env):
    with pytest.raises(ZeroDivisionError) as raised:
        rather.teach(env, out=tmp_path / "run", **SHORT)
    assert raised.traceback[-1].path.name == "test_trial.py" and not (tmp_path / "run").exists()


def test_the_trial_is_short_and_legal_and_scoring_has_none():
    class Gate(Slider):
        action_space, taken = spaces.Discrete(9), []

        def action_masks(self):
            return np.arange(9) == self.time

        def step(self, action):
            self.taken.append(action)
            self.time += 1
            return self.position, 0, False, False, {}

    adapted(Gate).evaluation_environment(Gate)
    assert Gate.taken == list(range(6))


def test_numbers_far_from_zero_keep_their_differences():
    def distant():
        box = spaces.Box(0, 2e9, (1,), np.float64)
        return gym.wrappers.TransformObservation(Slider(), lambda seen: 1e9 + seen.astype(float), box)

    layout = Config.from_values({"env": "python:distant"}).training_environment(distant).spaces.observation
    assert np.diff(layout.encode([[1e9], [1e9 + 0.5]]).ravel()) == pytest.approx(0.5)


def test_statistics_that_do_no_harm_are_let_through():
    def frozen():
        env = NormalizeObservation(Slider())
        env.update_running_mean = False
        return env

    assert adapted(frozen).learner == adapted(lambda: NormalizeReward(Slider()), teacher="human").learner == "sac"


def test_a_run_that_was_stored_with_a_normaliser_goes_on(tmp_path):
    rather.teach(lambda: gym.wrappers.ClipAction(Slider()), out=tmp_path, envs=2, **SHORT)
    run = rather.resume(tmp_path, env=normalised, steps=300, quiet=True)
    assert run.status()["steps"] >= 300 and run.evaluate(1).lengths == [40]


def test_a_wrapper_may_lie_over_a_normaliser():
    with rather.PreferenceWrapper(normalised(), teacher="oracle") as env:
        env.reset(seed=0)
        assert np.isfinite(env.step(np.zeros(1, np.float32))[1])


def test_an_exclusive_environment_is_found_out_taught_and_assessed(tmp_path):
    run = rather.teach(Robot, out=tmp_path, **SHORT | {"steps": 400})
    Robot.refusals = 0
    rather.resume(tmp_path, env=Robot, steps=500, quiet=True)
    assert run.config.envs == 1 and "correlation" in assess(run, 1, Robot, None).diagnostics
    assert Robot.refusals == 0 and not Robot.port.locked()


@pytest.mark.parametrize("env", [Robot, "Robot-v0"])
def test_with_one_copy_asked_for_no_second_is_tried(env):
    Robot.refusals, config = 0, Config.from_values({"env": "python:make", "envs": 1, "screen": {"repeat": 2}})
    assert config.training_environment(env).exclusive and config.evaluation_environment(env).exclusive
    assert Robot.refusals == 0 and not config.training_environment("Pendulum-v1").exclusive


def test_more_copies_than_there_can_be_are_refused():
    with pytest.raises(RatherError, match=r"envs cannot be 4\. Set envs = 1"):
        adapted(Robot, envs=4)


def test_a_copy_that_waits_for_the_first_or_is_the_first_is_no_second(monkeypatch):
    only = Slider()
    assert (adapted(lambda: only).envs, adapted(Slider).envs) == (1, 16)
    monkeypatch.setattr("rather.control.envs.trial.PATIENCE", 0.05)
    assert adapted(partial(Robot, waits=True)).envs == 1 and not Robot.port.locked()


def test_one_copy_updates_from_as_many_steps_as_sixteen():
    one, many = adapted(Robot, learner="ppo"), adapted(Slider, learner="ppo")
    assert one.envs * one.ppo.horizon == many.envs * many.ppo.horizon


class Timed(Slider):
    metadata: ClassVar = {"render_fps": 25}

    def __init__(self, **attributes):
        super().__init__()
        vars(self).update(attributes)


@pytest.mark.parametrize(
    ("env", "kwargs", "rate"),
    [
        ("Pendulum-v1", {}, 20),
        ("CartPole-v1", {}, 50),
        ("Hopper-v5", {}, 125),
        ("ALE/Pong-v5", {"obs_type": "ram"}, 15),
        ("ALE/Pong-v5", {"obs_type": "ram", "frameskip": 2}, 30),
        (Timed, {}, 25),
        (Timed, {"dt": 0.01}, 100),
        (Timed, {"dt": 0.01, "control_hz": 10}, 10),
        (Timed, {"config": {"policy_frequency": 2}}, 2),
        (lambda: Timed(physics=Timed(dt=0.02)), {}, 50),
        (lambda: gym.wrappers.MaxAndSkipObservation(gym.make("Pendulum-v1"), 4), {}, 5),
    ],
)
def test_real_speed(env, kwargs, rate):
    assert adapted(env, env_kwargs=kwargs, envs=1).steps_per_second == pytest.approx(rate)


def test_long_steps_make_for_fewer_in_a_clip_and_in_the_warm_up():
    slow, usual = adapted(Slider, steps_per_second=1), adapted(Slider, steps_per_second=4)
    assert (slow.clip_steps, slow.schedule.warm_up, usual.clip_steps, usual.schedule.warm_up) == (8, 800, 20, 3200)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": 10**11}, "10,000,000,000 at most"),
        ({"max_episode_steps": 10**8}, "10,000,000 at most"),
        ({"steps_per_second": 1e-9}, "0.01 or more"),
        ({"raters": [{"name": "a"}] * 1001}, "at most 1000"),
        ({"screen": {"hide": [[0, 1, 0, 1]] * 257}}, "at most 256"),
        ({"eyes": {"convolutions": [[512, 1, 1]], "features": 4096}}, r"\[eyes\] would have .* weights"),
        ({"envs": 1024, "steps": 10**7, "ppo": {"horizon": 2048}}, "Lower envs or ppo.horizon"),
    ],
)
def test_settings_that_would_never_end_or_fit_are_refused(settings, message):
    with pytest.raises(RatherError, match=message):
        adapted("toys:Spot", **settings)
