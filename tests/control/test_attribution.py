"""The dashboard's account of a reward finds the inputs that it uses, and no others."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from toys import training

from rather.control.data.segments import Segment
from rather.control.diagnostics.attribution import attribution
from rather.control.envs.environments import Environment
from rather.control.envs.spaces import Spaces
from rather.control.rewards.ensemble import Architecture, RewardEnsemble

BOX = spaces.Box(-1, 1, (1,))


class Formula(torch.nn.Module):
    def __init__(self, formula):
        super().__init__()
        self.formula, self.unused = formula, torch.nn.Parameter(torch.zeros(1))

    def forward(self, rows):
        return self.formula(rows)[:, None]


def wandering(observation, action, terminated, jitter):
    """Segments whose numbers drift, within about 1 of 0."""
    rng, both = np.random.default_rng(0), Spaces.of(observation, action)
    observation.seed(0), action.seed(0)
    for _ in range(60):
        first, last = (both.observation.encode(observation.sample()) for _ in range(2))
        seen = np.stack([first] * 5 + [last] * 6)
        if not both.observation.images:
            columns = both.observation.continuous
            seen[:, columns] = first[columns] + np.outer(np.arange(11), rng.normal(0, 0.02, len(columns)))
            seen[1:-1:2, columns[-1]] += jitter
        yield Segment(seen, both.action.encode_each([action.sample() for _ in range(10)]), terminated, 5 * terminated)


def explain(formula, observation, action=BOX, terminated=False, absorbing=0, jitter=0):
    """Of members that compute `formula(before, action, after, member)`."""
    both, numbers = Spaces.of(observation, action), iter(range(5))
    width, segments = both.observation.width, list(wandering(observation, action, terminated, jitter))

    def make_net(_):
        member = next(numbers)
        return Formula(lambda rows: formula(rows[:, :width].T, rows[:, width:-width].T, rows[:, -width:].T, member))

    model = RewardEnsemble(both, Architecture(5, ()), np.random.default_rng(0), make_net=make_net)
    outputs = model.step_outputs(segments)
    model.absorbing += absorbing
    real = np.hstack([each[:, :10] for each in outputs])
    model.normalise(real.mean(1, keepdims=True), real.std(1, keepdims=True) + 1e-3)
    fit = SimpleNamespace(model=model, outputs=dict(enumerate(20 * outputs)), segments=20 * segments)
    return attribution(fit, [])


def by_name(found):
    return {each["name"]: each for each in found["inputs"]}


def test_a_few_inputs_among_a_thousand_are_found_with_their_directions():
    def formula(before, action, after, member):
        rising = 30 * (after[500] - before[500])
        return 2 * after[3] - before[999] - 2 * (after[70] - 0.4) ** 2 + rising + 2 * action[0] ** 2

    found = explain(formula, spaces.Box(-1, 1, (1000,)), spaces.Box(10, 30, (1,)))
    inputs = by_name(found)
    assert {name: (each["direction"], each["of"], each["agreeing"]) for name, each in inputs.items()} == {
        "observation[3]": ("higher", "value", 5),
        "observation[999]": ("lower", "value", 5),
        "observation[70]": ("best", "value", 5),
        "observation[500]": ("higher", "change", 5),
        "action": ("worst", "value", 5),
    }
    assert inputs["observation[70]"]["at"] == pytest.approx(0.4, abs=0.2)
    assert inputs["action"]["at"] == pytest.approx(20, abs=2)
    assert inputs["observation[3]"]["importance"] / inputs["observation[999]"]["importance"] == pytest.approx(2, 0.25)
    assert (found["total"], found["ending"]) == (1001, None)


def test_a_potential_is_told_as_moving_toward_its_peak():
    (found,) = explain(lambda was, _, now, __: (was[1] + 0.3).abs() - (now[1] + 0.3).abs(), spaces.Box(-1, 1, (2,)))[
        "inputs"
    ]
    assert (found["name"], found["direction"], found["of"]) == ("observation[1]", "best", "change")
    assert found["at"] == pytest.approx(-0.3, abs=0.2)


def test_jitter_that_cancels_within_a_clip_hides_no_direction():
    found = explain(lambda was, _, now, __: now[0] * (1 + 5 * (now[1] - was[1])), spaces.Box(-1, 1, (2,)), jitter=1)
    assert (found["inputs"][0]["name"], found["inputs"][0]["direction"]) == ("observation[0]", "higher")


def test_what_one_member_alone_uses_is_left_out_and_an_interaction_has_no_direction():
    found = explain(lambda was, _, now, n: now[5] * now[6] + now[n] / 2, spaces.Box(-1, 1, (7,)))
    assert {name: each["direction"] for name, each in by_name(found).items()} == {
        "observation[5]": None,
        "observation[6]": None,
    }


def test_parts_are_named_and_choices_are_told_by_value():
    observation = spaces.Dict(arm=spaces.Tuple([BOX, spaces.Box(-1, 1, (2, 2))]), room=spaces.Discrete(3, start=1))
    found = explain(lambda was, act, now, _: now[3] + now[6] + act[0], observation, spaces.Discrete(4, start=-1))
    inputs = by_name(found)
    assert set(inputs) == {"observation.arm[1][1, 0]", "observation.room", "action"}
    assert (inputs["observation.room"]["at"], inputs["action"]["at"]) == ("2", "-1")
    assert [point[0] for point in inputs["action"]["curve"]] == ["-1", "0", "1", "2"]


def test_an_ending_is_weighed_against_an_ordinary_step():
    ending = explain(lambda was, _, now, __: now[0], BOX, terminated=True, absorbing=-1.2)["ending"]
    assert ending["worth"] == pytest.approx(-2, 0.2) and ending["agreeing"] == 5  # the steps' spread is about 0.6


class Drift(gym.Env):
    """Six numbers that wander by themselves."""

    observation_space, action_space = spaces.Box(-9, 9, (6,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = self.np_random.uniform(-1, 1, 6), 0
        return self.place.astype(np.float32), {}

    def step(self, action):
        self.place, self.time = self.place + self.np_random.normal(0, 0.02, 6), self.time + 1
        return self.place.astype(np.float32), 0.0, False, self.time == 10, {}


@pytest.mark.parametrize("careful", [True, False])
def test_a_taught_reward_shows_what_the_judge_wanted_and_random_answers_are_called_so(store, careful):
    def judge(clip):
        return (clip.observations[:, 1] - clip.observations[:, 4]).mean() if careful else rng.random()

    rng, settings = np.random.default_rng(0), {"labels": 80, "steps": 2000, "clip_steps": 10}
    run = training(store, Drift, judge, schedule={"rounds": 1, "checks": 0}, **settings)
    while not run.loop.pacer.finished:
        run.turn()
    found = run.monitor.insights()["attribution"]
    assert found["beats_chance"] == careful
    if careful:
        directions = {name: each["direction"] for name, each in by_name(found).items()}
        assert directions == {"observation[1]": "higher", "observation[4]": "lower"}


def test_images_are_one_input_and_the_runs_randomness_is_untouched(store):
    settings = {"labels": 30, "steps": 400, "envs": 2, "clip_steps": 4, "schedule": {"rounds": 1}}
    run = training(store, "toys:Spot", lambda clip: clip.observations[:, :, :12].mean(), **settings)
    while not run.loop.pacer.finished:
        run.turn()
    before = run.reward._rng.bit_generator.state, torch.get_rng_state().tolist()
    found = attribution(run.reward, [])
    assert [(each["name"], each["direction"]) for each in found["inputs"]] == [("image", None)]
    assert (run.reward._rng.bit_generator.state, torch.get_rng_state().tolist()) == before


def names(env):
    return Environment.find(env, {}).spaces.names


def test_stock_environments_have_names_until_a_wrapper_changes_their_columns():
    def reversed_cart():
        return gym.wrappers.TransformObservation(gym.make("CartPole-v1"), np.flip, None)

    assert names("CartPole-v1")[0][2] == "pole angle"
    assert names(reversed_cart) == ([], ["left", "right"])
    assert names(Drift) is None


def test_a_robots_names_are_those_of_its_joints():
    pytest.importorskip("mujoco")
    (seen, done), env = names("Ant-v5"), gym.make("Ant-v5")
    observation, data = env.reset(seed=0)[0], env.unwrapped.data
    assert observation[seen.index("ankle_2 angle")] == data.joint("ankle_2").qpos
    assert observation[seen.index("root y velocity")] == data.joint("root").qvel[1]
    assert done[0] == "hip_4 motor"  # as Gymnasium's docs have it
