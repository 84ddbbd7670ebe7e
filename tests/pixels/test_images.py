from copy import deepcopy
from functools import partial

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces
from toys import Spot, start

from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.nets import cnn
from rather.control.nets.settings import CnnSettings
from rather.control.policies.onnx_export import to_onnx
from rather.errors import RatherError
from rather.runs.checkpoints import load_state, save_state

SHAPES = [(16, 24), (16, 24, 3), (3, 24, 16), (2, 17, 31, 3), (4, 1, 20, 18), (24, 24, 16), (20, 16, 16)]


def observations(space):
    return Spaces.of(space, spaces.Discrete(2)).observation


@pytest.mark.parametrize("shape", SHAPES)
def test_an_image_comes_back_from_the_store_as_it_was(shape):
    space = spaces.Dict(a=spaces.Box(-1, 1, (2,)), b=spaces.Box(0, 255, shape, np.uint8), seed=0)
    both, values = Spaces.of(space, spaces.Discrete(2)), [space.sample() for _ in range(3)]
    segment = Segment(both.observation.encode_each(values), both.action.encode([0, 1]), False, 0)
    clip = Segment.from_item(segment.to_item(both, 10), both).to_clip(both)
    assert both.observation.width == 2 and clip.observations["b"].dtype == np.uint8
    for name in "ab":
        assert np.array_equal(clip.next_observations[name], [each[name] for each in values[1:]])


def test_a_large_image_is_kept_small_and_keeps_its_shape():
    layout, picture = observations(spaces.Box(0, 1, (401, 600, 3))), np.zeros((401, 600, 3), np.float32)
    picture[100:200, 300:, 1] = 1
    row = layout.encode(picture)
    assert len(row[0]) == 80 * 120 * 3 and np.array_equal(layout.decode(row), picture)


@pytest.mark.parametrize(
    ("space", "message"),
    [(spaces.Box(-9, 9, (96, 96)), "make them uint8"), (spaces.Box(0, 255, (4096, 4096, 3), np.uint8), "Shrink")],
)
def test_what_is_no_image_or_too_large_is_refused(space, message):
    with pytest.raises(RatherError, match=message):
        observations(space)


@pytest.mark.parametrize(
    "damage", [{"o:shape": [32, 8, 1]}, {"o": [[9]]}, {"o": [[0, 0]]}, {"o:frames": "AAAA"}, {"o:frames": "?"}]
)
def test_damaged_frames_are_a_value_error(damage):
    layout = observations(spaces.Box(0, 255, (16, 16), np.uint8))
    with pytest.raises(ValueError):
        layout.unpack("o", layout.pack("o", layout.encode(np.zeros((1, 16, 16), np.uint8))) | damage)


def test_frames_are_kept_once_and_only_for_a_while(tmp_path):
    class Noise(Spot):
        def step(self, action):
            return self.box.sample(), 0, False, False, {}

    stacked = lambda: gym.wrappers.FrameStackObservation(Noise(shape=(16, 16)), 8)  # noqa: E731
    learner, rollout = start(stacked, envs=1, clip_steps=10, reward={"recent_clips": 4})
    steps, _ = rollout.collect(learner.policy, 300)
    assert len({id(frame) for frame in np.stack([steps.observations, steps.next_observations])[..., :8].flat}) < 320
    assert 50 <= len(rollout.buffer.playing[0].observations) <= 61
    assert all(row.base is None for row in rollout.buffer.playing[0].observations)
    assert min(window.start for window in rollout.buffer.recent_windows(99, np.random.default_rng(0))) >= 250
    save_state(tmp_path / "state", {"steps": steps})
    assert (tmp_path / "state").stat().st_size < 320 * 256 + steps.features.nbytes + 60_000
    assert np.array_equal(load_state(tmp_path / "state")["steps"][0], steps.observations)


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        *((partial(Spot, shape=shape), {}) for shape in SHAPES[1:4]),
        (partial(Spot, shape=(140, 150), dtype=np.float32, told=True), {}),
        (partial(Spot, shape=(2, 40, 43)), {"convolutions": [[4, 7, 3], [4, 3, 1]], "batch_norm": True}),
    ],
)
def test_patches_give_what_plain_convolutions_do_in_onnx(env, settings):
    def steered():
        return gym.wrappers.TransformAction(env(), np.argmax, spaces.Box(-9, 9, (3,)))

    learner, rollout = start(steered, envs=2, eyes=settings | {"bfloat16": False}, ppo={"epochs": 1})
    learner.observe(*rollout.collect(learner.policy, 8))
    learner.update(0, 1)
    policy, space = deepcopy(learner.policy), env().observation_space
    space.seed(0)
    values, layout = [space.sample() for _ in range(8)], policy.spaces.observation
    parts = map(np.array, zip(*map(layout.split, values), strict=True))
    feed = dict(zip(layout.names("observations"), parts, strict=True))
    (actions,) = onnxruntime.InferenceSession(to_onnx(policy)).run(None, feed)
    assert np.abs(actions - list(map(policy, values))).max() < 0.01 * actions.std(axis=0).min()


def test_an_action_at_its_bound_keeps_what_noise_added_in_training():
    learner, rollout = start(lambda: gym.wrappers.TransformAction(Spot(), np.argmax, spaces.Box(0, 1, (1,))), envs=1)
    policy, row = deepcopy(learner.policy), rollout.buffer.latest([0])
    policy.layers[-1][1][:] = -1
    sampled = policy.act(row.repeat(2000, 0), np.random.default_rng(0)).clip(-1, 1).mean()
    assert policy.act(row).item() == pytest.approx(sampled, abs=0.02) and sampled > -0.9
    assert to_onnx(policy)


def test_members_are_independent_and_bfloat16_is_close(monkeypatch):
    space = spaces.Box(0, 255, (2, 20, 20), np.uint8, seed=0)
    rows = observations(space).encode_each([space.sample() for _ in range(4)])[:, None]
    seen = []
    for fast in (True, False):
        monkeypatch.setattr(cnn, "has_bfloat16", lambda _, fast=fast: fast)
        net = cnn.CnnEncoder(observations(space), CnnSettings(), np.random.default_rng(0), members=3)
        seen.append(net(rows))
    assert 0 < (seen[0] - seen[1]).abs().max() < 0.05 * seen[1].max()
    for parameter in net.parameters:
        parameter.chunk(3)[1].add_(0.1)
    assert [torch.equal(*pair) for pair in zip(net(rows), seen[1], strict=True)] == [True, False, True]


def test_with_differences_only_the_last_frames_weights_see_a_still_picture():
    space = spaces.Box(0, 255, (3, 20, 20, 3), np.uint8, seed=0)
    moving = space.sample()
    rows = observations(space).encode_each([moving, moving[[2, 2, 2]]])[:, None]
    net = cnn.CnnEncoder(observations(space), CnnSettings(differences=True, bfloat16=False), np.random.default_rng(0))
    net.parameters[0][..., -3:] = 0
    assert [bool(features.abs().max() > 1e-4) for features in net(rows)[0]] == [True, False]
