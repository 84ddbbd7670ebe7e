"""Spaces as people write them: with text, in odd units, and with keys in any order."""

from collections import OrderedDict
from functools import partial

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces
from toys import Slider, set_up, start

import rather
from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.nets.cnn import CnnEncoder
from rather.control.nets.settings import CnnSettings
from rather.control.policies.onnx_export import to_onnx
from rather.control.policies.policy import Policy
from rather.control.rewards.ensemble import Architecture, RewardEnsemble
from rather.formats.models import upgrade
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import load_state

TINY = {"labels": 4, "steps": 200, "envs": 2, "clip_steps": 4, "quiet": True}
ORDERS = ["put the red ball by the blue box", "put the blue ball by the red box"]


class Errand(gym.Env):
    """Pays for naming which of two orders was given."""

    observation_space = spaces.Dict(mission=spaces.Text(40), noise=spaces.Box(0, 1, (1,)))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.look(), {}

    def look(self):
        self.order = self.np_random.integers(2)
        return {"mission": ORDERS[self.order], "noise": self.np_random.random(1, np.float32)}

    def step(self, action):
        reward, self.time = float(action == self.order), self.time + 1
        return self.look(), reward, False, self.time == 10, {}


def rescaled(scale=1, offset=0, dtype=np.float64):
    box = spaces.Box(-np.inf, np.inf, (1,), dtype)
    return gym.wrappers.TransformObservation(Slider(), lambda seen: seen.astype(dtype) * scale + offset, box)


class Keyed(gym.Env):
    """The same task, whichever order its keys are declared in."""

    def __init__(self, backwards=False):
        seen = [("a", spaces.Box(-9, 9, (2,))), ("b", spaces.Box(-9, 9, (1,))), ("c", spaces.Discrete(2))]
        done = [("x", spaces.Box(0, 1, (1,))), ("y", spaces.Box(-5, 5, (2,)))]
        self.observation_space, self.action_space = (
            spaces.Dict(OrderedDict(each[:: -1 if backwards else 1])) for each in (seen, done)
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.look(), {}

    def look(self):
        numbers = self.np_random.random(3, np.float32)
        return {"a": numbers[:2], "b": 5 + numbers[2:], "c": self.np_random.integers(2)}

    def step(self, action):
        self.time += 1
        return self.look(), action["x"].item(), False, self.time == 10, {}


def test_missions_that_differ_only_in_word_order_are_learned(tmp_path):
    settings = {"true_reward": True, "steps": 1500, "envs": 4, "gamma": 0.1, "ppo": {"horizon": 32}, "quiet": True}
    run = rather.teach(Errand, out=tmp_path, **settings)
    policy, seen = rather.load_policy(run), {"mission": ORDERS, "noise": np.zeros((2, 1), np.float32)}
    assert run.evaluate(5).mean_return == 10 and policy(seen).tolist() == [0, 1]
    counts = policy.spaces.observation.decode(policy.spaces.observation.encode(seen))["mission"]
    feeds = {"observations/mission": counts, "observations/noise": seen["noise"]}
    assert onnxruntime.InferenceSession(to_onnx(policy)).run(None, feeds)[0].tolist() == [0, 1]


def test_a_judge_reads_the_text_and_its_labels_can_be_exported_and_reused(tmp_path):
    clips = []

    def judge(clip):
        clips.append(clip)
        return np.mean(clip.actions == ["blue ball" in text for text in clip.observations["mission"]])

    run = rather.teach(Errand, teacher=judge, out=tmp_path / "first", **TINY)
    assert {text for clip in clips for text in clip.observations["mission"]} == set(ORDERS)
    assert all((each.observations["mission"][1:] == each.next_observations["mission"][:-1]).all() for each in clips)
    with pytest.warns(UserWarning, match="No film"):
        run.export(tmp_path / "export")
    again = rather.teach(Errand, teacher="oracle", labels_from=tmp_path / "export", out=tmp_path / "second", **TINY)
    assert again.status()["labels"] == 4


def test_minigrid_runs_as_it_comes(tmp_path):
    pytest.importorskip("minigrid")
    policy = rather.load_policy(rather.teach("MiniGrid-Empty-5x5-v0", teacher="oracle", out=tmp_path, **TINY))
    env = gym.make("MiniGrid-Empty-5x5-v0")
    assert env.action_space.contains(policy(env.reset(seed=0)[0])) and policy.stochastic


@pytest.mark.parametrize(("dtype", "limits"), [(np.float32, np.finfo), (np.float64, np.finfo), (np.int32, np.iinfo)])
def test_the_largest_number_is_no_bound(dtype, limits):
    box = spaces.Box(limits(dtype).min, limits(dtype).max, (2,), dtype)
    layout = Spaces.of(spaces.Discrete(2), box).action
    assert not layout.bounded_and_continuous and layout.decode(np.float32([1, -3])).tolist() == [1, -3]


def test_real_bounds_stay_however_large_and_a_stored_run_keeps_its_own():
    assert Spaces.of(spaces.Discrete(2), spaces.Box(1e10, 2e10)).action.bounded_and_continuous
    today = Spaces.of(spaces.Discrete(2), spaces.Box(-(2.0**100), 2.0**100))
    stored = today.describe() | {
        "action": today.action.description | {"low": [str(-(2.0**100))], "high": [str(2.0**100)]}
    }
    assert today.matching(stored, "a run").action.decode(np.float32([0.5])) == 2.0**99


@pytest.mark.parametrize("units", [{"scale": 1e-7, "dtype": np.float32}, {"offset": 1e9}])
def test_units_make_no_difference(units, tmp_path):
    settings = {"teacher": "oracle", "learner": "ppo", **TINY, "steps": 600}
    found = []
    for name, make in (("plain", rescaled), ("odd", partial(rescaled, **units))):
        run, env = rather.teach(make, out=tmp_path / name, **settings), make()
        seen, policy = np.array([env.reset(seed=seed)[0] for seed in range(8)]), rather.load_policy(run)
        (exported,) = onnxruntime.InferenceSession(to_onnx(policy)).run(None, {"observations": seen})
        assert exported == pytest.approx(policy(seen), abs=1e-4)
        found.append(rather.load_reward(run)(seen, np.zeros((8, 1)), seen))
        assert np.ptp(policy(seen)) > 0.05 and np.isfinite(run.evaluate(1).mean_return)
    assert np.ptp(found, axis=1).min() > 1 and np.corrcoef(found)[0, 1] > 0.9


def test_rounding_is_not_magnified():
    moments, noise = RunningMeanStd((4,)), np.random.default_rng(0).normal(size=(1000, 1))
    moments.update([0, 0, 0, 0.3] + noise * [1, 1e-7, 1e-16, 1e-8])
    assert moments.spread == pytest.approx([1, 1e-7, 1, 1], rel=0.1)


def test_numbers_that_cannot_be_centred_are_warned_of():
    with pytest.warns(UserWarning, match="changes below 64"):
        start(partial(rescaled, offset=1e9, dtype=np.float32), envs=1)


def test_a_stored_policy_does_not_start_to_see_what_was_too_small_for_it():
    state = start(Slider)[0].policy.state_dict()
    state["inputs"] = {"count": 9, "mean": np.zeros(1), "variance": np.full(1, 1e-14)}
    assert Policy.from_state_dict(upgrade(state, 1)).inputs.spread == 1


def test_models_from_runs_with_other_orders_of_keys_act_and_pay_as_they_did(tmp_path):
    forwards, backwards = Keyed, partial(Keyed, backwards=True)
    first, second = (
        rather.teach(env, teacher="oracle", out=tmp_path / name, **TINY)
        for name, env in (("first", forwards), ("second", backwards))
    )
    env = Keyed()
    step = env.reset(seed=0)[0], {"x": [0.2], "y": [3, -1]}, env.look()
    paid, acted = rather.load_reward(first)(*step), rather.load_policy(second)(step[0])
    run = rather.teach(
        forwards,
        reward_from=first,
        policy_from=second,
        out=tmp_path / "third",
        steps=8,
        envs=2,
        clip_steps=4,
        quiet=True,
    )
    policy, reward = rather.load_policy(run), rather.load_reward(run)
    trained = policy.spaces.observation.encode, policy.spaces.action.encode, policy.spaces.observation.encode
    assert reward.rewards(*(encode(part) for encode, part in zip(trained, step, strict=True))) == pytest.approx(
        paid + reward.ending, abs=1e-4
    )
    assert policy(step[0])["y"] == pytest.approx(acted["y"], abs=0.05)
    assert policy.inputs.mean == pytest.approx(rather.load_policy(second).inputs.mean, abs=0.1)


def test_a_run_resumes_alike_after_its_keys_are_reordered(tmp_path):
    ends = []
    for backwards in (False, True):
        run = rather.teach(Keyed, teacher="oracle", out=tmp_path / str(backwards), **TINY)
        rather.resume(run, env=partial(Keyed, backwards), steps=300, quiet=True)
        ends.append(load_state(run.path / "policy.safetensors")["layers"][0][0])
    assert np.array_equal(*ends)


def test_a_reward_pays_the_same_with_its_images_numbers_and_origins_rearranged():
    parts = [("left", spaces.Box(0, 255, (16, 16), np.uint8)), ("far", spaces.Box(1e9, 1e9 + 9, (2,), np.float64))]
    parts += [("right", spaces.Box(0, 255, (20, 24, 3), np.uint8)), ("switch", spaces.Discrete(3))]
    seen, rng = spaces.Dict(OrderedDict(parts), seed=0), np.random.default_rng(0)
    done = Keyed().action_space
    values = [seen.sample() for _ in range(6)]
    old = Spaces.of(seen, done).centred_on(values[0])
    new = Spaces.of(spaces.Dict(OrderedDict(parts[::-1])), Keyed(True).action_space).centred_on(values[1])
    eyes = CnnEncoder(old.observation, CnnSettings(convolutions=[[2, 4, 4]], features=4, bfloat16=False), rng, 2, 2)
    model = RewardEnsemble(old, Architecture(2, [8]), rng, encoder=eyes)
    rows, actions = old.observation.encode_each(values), rng.uniform(-1, 1, (5, 3)).astype(np.float32)
    model.calibrate([Segment(rows, actions, False, 0)])
    outputs = model.outputs(rows[:-1], actions, rows[1:], np.zeros(5, bool))
    model.normalise(outputs.mean(1, keepdims=True), outputs.std(1, keepdims=True))
    step = old.observation.decode(rows[:-1]), old.action.decode(actions), old.observation.decode(rows[1:]), True
    paid = model(*step)
    model.reorder(new)
    assert (
        RewardEnsemble.from_state_dict(model.state_dict())(*step) == pytest.approx(paid, abs=1e-3)
        and np.ptp(paid) > 0.1
    )


@pytest.mark.parametrize(
    "setting", ["sac.batch", "sac.buffer_megabytes", "ppo.epochs", "a2c.horizon", "reward.updates", "reward.epochs"]
)
def test_a_count_beyond_reason_is_refused(setting):
    table, name = setting.split(".")
    with pytest.raises(rather.RatherError, match=f"{setting}.*less than or equal to"):
        set_up(Slider, **{table: {name: 10**9}})


def test_a_clip_with_endless_padding_is_refused():
    arrays = {"observations": [[0], [0]], "actions": [[0]], "terminated": True, "padding": 1e10}
    with pytest.raises(ValueError, match="0 to 2,000"):
        Segment.from_arrays(arrays, set_up(Slider)[1].spaces)
