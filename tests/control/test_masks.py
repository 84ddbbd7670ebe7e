"""No illegal action is taken, and a saved policy acts as the one that was trained did."""

from functools import partial

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces
from toys import start

import rather
from rather.control.config.config import Config
from rather.control.diagnostics.evaluation import evaluate, random_policy
from rather.control.learners.distribution import Distribution
from rather.control.policies.onnx_export import to_onnx
from rather.control.video.replay import Replayer


class Doors(gym.Env):
    """Two of four doors are open, and the higher pays more. Only the mask tells which. At the end all are shut."""

    def __init__(self, source="method", action_space=None):
        self.source, self.action_space = source, action_space or spaces.Discrete(4)
        keys = {"action_mask": spaces.MultiBinary(4)} if source == "observation" else {}
        self.observation_space = spaces.Dict(noise=spaces.Box(0, 1, (2,)), **keys)
        if source == "method":
            self.action_masks = lambda: self.open

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.look()

    def look(self):
        self.open = self.np_random.permutation(np.int8([1, 1, 0, 0])) * (self.time < 10)
        mask, noise = {"action_mask": self.open}, {"noise": self.np_random.random(2, np.float32)}
        return noise | (mask if self.source == "observation" else {}), mask if self.source == "info" else {}

    def step(self, action):
        assert self.open[action], "an illegal action"
        reward, self.time = float(action == np.flatnonzero(self.open)[-1]), self.time + 1
        observation, info = self.look()
        return observation, reward, self.time == 10, False, info


class Corridor(gym.Env):
    """Only a step to the right gets anywhere, and the fourth arrives."""

    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = 0, 0
        return 0, {}

    def step(self, action):
        self.place, self.time = self.place + int(action), self.time + 1
        return self.place, float(self.place == 4), self.place == 4, self.time == 60, {}


def practise(env, rounds, **settings):
    learner, rollout = start(env, envs=4, **settings)
    for _ in range(rounds):
        learner.observe(*rollout.collect(learner.policy, 30))
        learner.update(0, 1)
    return learner, rollout


@pytest.mark.parametrize(
    ("name", "source"), [("ppo", "method"), ("a2c", "info"), ("trpo", "observation"), ("reinforce", "method")]
)
def test_each_learner_learns_among_the_legal_actions(name, source):
    learner, _ = practise(partial(Doors, source), 30, learner=name, gamma=0.5, **{name: {"learning_rate": 0.01}})
    env = Doors(source)
    assert (
        evaluate(learner.policy, env, 10, 0).mean_return > 9 > 7 > evaluate(random_policy(env), env, 10, 0).mean_return
    )


def test_a_shut_door_has_no_probability_entropy_or_gradient():
    learner, rollout = start(Doors, envs=2, ppo={"entropy": 0.5})
    batches = []
    learner._improve = batches.append
    learner.observe(*rollout.collect(learner.policy, 10))
    learner.update(0, 1)
    (batch,) = batches
    assert batch.log_probabilities.exp().tolist() == pytest.approx([0.5] * 20, abs=0.01)
    assert learner.nets.distribution(batch.inputs, batch.masks).entropy().item() == pytest.approx(np.log(2), abs=0.01)
    outputs = learner.nets.actor(batch.inputs)[0]
    loss = learner.policy_loss(Distribution(learner.nets.layout, outputs, learner.nets.log_std, batch.masks), batch)
    (gradient,) = torch.autograd.grad(loss, outputs)
    assert gradient[batch.masks].all() and not gradient[~batch.masks].any()


def test_a_saved_policy_wants_its_mask_and_so_does_its_onnx(tmp_path):
    settings = {"teacher": "oracle", "labels": 4, "steps": 300, "envs": 2, "quiet": True}
    rather.teach(Doors, out=tmp_path, learner="reinforce", **settings)
    run = rather.resume(tmp_path, env=Doors, steps=400, quiet=True)
    assert run.evaluate(3).lengths == [10] * 3
    policy, seen, masks = rather.load_policy(run), np.zeros((4, 2), np.float32), np.eye(4, dtype=bool)
    with pytest.raises(rather.RatherError, match="action_mask="):
        policy({"noise": seen[0]})
    assert policy({"noise": seen}, action_mask=masks).tolist() == [0, 1, 2, 3]
    session = onnxruntime.InferenceSession(to_onnx(policy))
    assert session.run(None, {"observations/noise": seen, "action_mask": masks})[0].tolist() == [0, 1, 2, 3]


def test_a_mask_in_the_observation_need_not_be_given_twice():
    policy = practise(partial(Doors, "observation"), 1)[0].policy
    assert policy({"noise": np.zeros((4, 2)), "action_mask": np.eye(4, dtype=np.int8)}).tolist() == [0, 1, 2, 3]


def test_a_state_with_no_mask_allows_everything():
    class Late(Doors):
        def reset(self, **options):
            observation, _ = super().reset(**options)
            self.open = np.ones(4)
            return observation, {}

    policy = practise(partial(Late, "info"), 1)[0].policy
    assert policy.masked and evaluate(policy, Late("info"), 2, 0).lengths == [10, 10]


@pytest.mark.parametrize("mask", [[0, 1, 0, 0, 1], (np.int8([0, 1]), np.int8([0, 0, 1]))])
def test_nested_actions_take_nested_masks(mask):
    actions = spaces.Dict(dial=spaces.Box(0, 1, (1,)), switches=spaces.MultiDiscrete([2, 3]))
    policy = start(partial(Doors, "none", actions), envs=1)[0].policy
    policy.masked = True
    for act in (policy, random_policy(Doors("none", actions))):
        action = act({"noise": np.zeros(2)}, action_mask={"switches": mask})
        assert action["switches"].tolist() == [1, 2] and actions.contains(action)
    ports = onnxruntime.InferenceSession(to_onnx(policy)).get_inputs()
    assert [(port.name, port.shape[1]) for port in ports[1:]] == [("action_mask/switches", 5)]


@pytest.mark.parametrize(("mask", "message"), [([0, 0, 0, 0], "allows no action"), ([1, 1], r"each of its \[4\]")])
def test_a_bad_mask_is_refused(mask, message):
    with pytest.raises(rather.RatherError, match=message):
        start(Doors, envs=1)[0].policy({"noise": np.zeros(2)}, action_mask=mask)


def test_a_policy_whose_likeliest_action_loops_arrives_as_it_did_in_training():
    policy = practise(Corridor, 1)[0].policy
    policy.layers[-1][0][:], policy.layers[-1][1][:] = 0, np.log([0.6, 0.4])
    policy = type(policy).from_state_dict(policy.state_dict())
    scored = evaluate(policy, Corridor(), 20, seed=3)
    assert scored.mean_return == 1 and len(set(scored.lengths)) > 1
    assert evaluate(policy, Corridor(), 20, seed=3) == scored
    (actions,) = onnxruntime.InferenceSession(to_onnx(policy)).run(None, {"observations": np.zeros(10_000, np.int64)})
    assert actions.mean() == pytest.approx(0.4, abs=0.04)


def test_a_policy_that_cannot_loop_takes_its_likeliest_action():
    policy = practise("CartPole-v1", 2)[0].policy
    assert len(set(policy(np.zeros((100, 4))).tolist())) == 1


def mirrored(source):
    return gym.wrappers.TransformAction(Doors(source), lambda action: 3 - action, None)


class MirroredInfo(gym.Wrapper):
    """Gives the mask of the mirrored doors, in the very `info` that it got."""

    def reset(self, **options):
        return self._mirror(self.env.reset(**options))

    def step(self, action):
        return self._mirror(self.env.step(action))

    def _mirror(self, result):
        result[-1]["action_mask"] = result[-1]["action_mask"][::-1]
        return result


def mirrored_with_its_own_method():
    env = mirrored("method")
    env.action_masks = lambda: env.unwrapped.open[::-1]
    return env


def tried(env, **settings):
    return Config.from_values({"env": "python:doors"} | settings).training_environment(env)


@pytest.mark.parametrize("source", ["method", "info", "observation"])
def test_a_mask_from_beneath_a_change_of_actions_is_refused(source):
    with pytest.raises(rather.RatherError, match=r"beneath TransformAction.*action_masks = false"):
        tried(partial(mirrored, source))


@pytest.mark.parametrize("env", [lambda: MirroredInfo(mirrored("info")), mirrored_with_its_own_method])
def test_a_mask_of_the_changed_actions_is_used(env):
    made = tried(env).make(10)
    assert evaluate(random_policy(made), made, 2, 0).lengths == [10, 10]  # an illegal action would raise


class DoorsWithAProperty(Doors):
    action_masks = property(lambda self: self.open)


class DoorsWithAnAttribute(Doors):
    def look(self):
        seen = super().look()
        self.action_masks = self.open
        return seen


@pytest.mark.parametrize("kind", [DoorsWithAProperty, DoorsWithAnAttribute])
def test_a_mask_need_not_be_a_method(kind):
    assert practise(partial(kind, "none"), 1)[0].policy.masked


class Loose(Doors):
    """Any door will do, and its mask is of some other actions."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self):
        super().__init__("info", spaces.Discrete(3))

    def step(self, action):
        self.open = np.ones(4)
        return super().step(action)

    def render(self):
        return np.eye(16, dtype=np.uint8) * 255


def test_masks_can_be_turned_off_in_training_scoring_and_films(tmp_path):
    teach = partial(rather.teach, Loose, true_reward=True, steps=40, envs=2, out=tmp_path / "run", quiet=True)
    with pytest.raises(rather.RatherError, match=r"does not fit.*action_masks = false"):
        teach()
    run = teach(action_masks=False)
    assert not rather.load_policy(run).masked and run.evaluate(1).lengths == [10]
    environment = run.config.evaluation_environment(Loose)
    assert Replayer(environment, run.config.camera_settings).film_agent(rather.load_policy(run))
