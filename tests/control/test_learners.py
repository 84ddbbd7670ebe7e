from functools import partial

import numpy as np
import pytest
import torch
from toys import Constant, Counter, Slider, Switchboard, start

import rather
from rather.control.learners import LEARNERS
from rather.control.learners.advantages import advantages
from rather.control.learners.replay import ReplayBuffer
from rather.control.learners.sac import settling, staged
from rather.control.nets.tensors import computing


@pytest.mark.parametrize("terminates", [False, True])
def test_nothing_spans_a_reset(terminates):
    learner, rollout = start(partial(Counter, 3, terminates), envs=2, clip_steps=5)
    steps, _ = rollout.collect(learner.policy, 7)
    assert steps.observations[:, 0, 0].tolist() == [0, 1, 2, 0, 1, 2, 0]
    assert steps.next_observations[:, 0, 0].tolist() == [1, 2, 3, 1, 2, 3, 1]
    assert np.flatnonzero((steps.terminated if terminates else steps.truncated)[:, 0]).tolist() == [2, 5]
    assert [episode.true_return for episode in rollout.buffer.recent_episodes()] == [3, 3]
    for window in rollout.buffer.recent_windows(20, np.random.default_rng(0)):
        segment = window.segment
        assert (np.diff(segment.observations[:, 0]) == 1).all()
        assert (segment.terminated, segment.padding) == (terminates, 5 - segment.steps if terminates else 0)
        assert window.true_rewards().tolist() == [1] * segment.steps + [0] * segment.padding


@pytest.mark.parametrize(("first_action", "dial"), [([], 0.5), ([-0.6], 0.2)])
def test_a_new_policy_takes_its_first_action(first_action, dial):
    learner, _ = start(partial(Switchboard, mixed=True), ppo={"first_action": first_action})
    assert learner.policy(Switchboard().reset(seed=0)[0])["dial"] == pytest.approx(dial, abs=0.01)


def test_advantages_by_hand():
    rewards, values, next_values = np.array([[1.0, 1, 1], [2, 3, 4], [3, 10, 5]])[..., None]
    ended = np.array([[False], [True], [False]])
    assert advantages(rewards, values, next_values, ended, 0.5, 0.5).ravel().tolist() == [1.25, 3, -0.5]


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(
    ("terminates", "ending", "value"), [(False, 0, 10), (True, 0, 1), (True, 1, 10), (True, -1, -8)]
)
def test_truncation_bootstraps_and_termination_earns_the_absorbing_state(name, terminates, ending, value):
    quick = {"sac": {"tau": 0.5, "batch": 16, "late_penalty": 1}}
    quick |= {"ppo": {"horizon": 4, "epochs": 12, "learning_rate": 0.01}}
    quick |= {"trpo": quick["ppo"]} | {each: {"horizon": 1, "learning_rate": 0.05} for each in ("a2c", "reinforce")}
    learner, rollout = start(partial(Constant, 1, terminates), learner=name, gamma=0.9, **quick)
    with computing():
        for _ in range(400 if name in ("a2c", "reinforce") else 60):
            learner.observe(*rollout.collect(learner.policy, learner.horizon))
            learner.update(ending, remaining=0)
    learned = learner._critics(torch.zeros(1, 2)).mean().item() if name == "sac" else learner.values(np.zeros((1, 1)))
    assert learned == pytest.approx(value, abs=0.5)


@pytest.mark.parametrize(("remaining", "fall"), [(1, -14), (0.7, -14), (0.5, -70), (0.3, -126), (0, -126)])
def test_only_an_outsized_penalty_for_ending_is_light_at_first_and_heavy_at_last(remaining, fall):
    rewards, terminated = np.float32([[1, -2, -46, -5, 100], [0, 0, 1, 1, 1]])
    assert staged(rewards, terminated, (0.2, 3), remaining) == pytest.approx([1, -2, fall, -5, 100])


def test_sac_relabels_its_whole_buffer_even_after_it_wraps():
    learner, rollout = start(Slider, sac={"buffer_megabytes": 1})
    steps, rewards = rollout.collect(learner.policy, 100)
    for _ in range(40):
        learner.observe(steps, rewards)
    learner.relabel(lambda before, actions, after, ends: 7 * after[:, 0])
    stretches = learner._replay.sample((5000,), 1, 0.9, np.random.default_rng(0))
    assert np.array_equal(stretches.rewards, 7 * stretches.after)


@pytest.mark.parametrize("terminates", [False, True])
@pytest.mark.parametrize("rounds", [1, 4000])
def test_a_stretch_stops_at_the_end_of_its_episode_and_at_the_newest_step(terminates, rounds):
    learner, rollout = start(partial(Counter, 4, terminates), envs=3, clip_steps=4)
    replay = ReplayBuffer(learner.policy.spaces, megabytes=1, copies=3)
    whole = rollout.collect(learner.policy, 4)
    for _ in range(rounds):
        replay.add(*whole)
    replay.add(*rollout.collect(learner.policy, 1))
    stretches = replay.sample((300_000,), 3, 0.5, np.random.default_rng(0))
    found = np.hstack([stretches.before, *stretches[2:]])
    assert np.unique(found, axis=0).tolist() == [
        [0, 1, 1, 0.5, 0],
        [0, 3, 1.75, 0.125, 0],
        [1, 4, 1.75, 0.125, terminates],
        [2, 4, 1.5, 0.25, terminates],
        [3, 4, 1, 0.5, terminates],
    ]


@pytest.mark.parametrize("name", ["sac", "ppo"])
def test_the_numpy_policy_follows_the_trained_network(name):
    learner, rollout = start(Slider, learner=name)
    steps, rewards = rollout.collect(learner.policy, learner.horizon)
    learner.observe(steps, rewards)
    learner.update(0, 1)
    observations = steps.observations[0]
    mean = learner._actor(torch.from_numpy(learner.policy.inputs.standardise(observations)))[0, :, :1].detach()
    assert np.allclose(learner.policy.act(observations), mean.tanh() if name == "sac" else mean, atol=1e-6)


def test_reinforce_learns_from_whole_episodes_only():
    learner, rollout = start(
        partial(Counter, 5, True), learner="reinforce", envs=1, gamma=0.5, reinforce={"baseline": False}
    )
    batches = []
    learner._improve = batches.append
    for _ in range(4):
        learner.observe(*rollout.collect(learner.policy, 3))
        learner.update(0, 1)
    assert [len(batch.gains) for batch in batches] == [5, 5]
    assert (batches[0].gains / batches[0].gains[-1]).tolist() == pytest.approx([1.9375, 1.875, 1.75, 1.5, 1])


def test_trpo_improves_within_its_trust_region():
    learner, rollout = start(partial(Switchboard, mixed=True), learner="trpo", trpo={"max_kl": 0.02, "horizon": 20})
    batches = []
    learner._improve = batches.append
    for _ in range(2):  # the first only scales the inputs
        learner.observe(*rollout.collect(learner.policy, 20))
    learner.update(0, 1)
    (batch,) = batches
    old = learner._distribution(batch.inputs)
    learner._step_policy(batch)
    assert 0.005 < learner._distribution(batch.inputs).divergence(old) <= 0.02
    assert learner._objective(batch) > 0.05


def test_a_warm_up_ranges_from_violent_to_gentle_and_leaves_choices_whole():
    learner, rollout = start(partial(Switchboard, mixed=True), envs=3)
    steps, _ = rollout.collect(learner.policy, 200, gentlest=0)
    dials = steps.samples[..., learner.policy.spaces.action.continuous]
    assert dials.std(axis=(0, 2)) == pytest.approx([0.6, 0.3, 0], abs=0.07)
    assert ((steps.actions == 1).sum(axis=-1) >= 2).all()


def test_sac_keeps_its_step_size_in_a_short_run_and_lands_a_long_one():
    assert settling(5000, remaining=0) == 1
    assert [settling(40_000, remaining) for remaining in (1, 0.15, 0)] == [0.5, 0.25, 0]


def test_old_log_probabilities_are_those_of_the_policy_that_drew_the_samples():
    learner, rollout = start(Slider, learner="ppo")
    learner._actor.layers[-1][0].detach().mul_(100)
    learner._publish()
    batches = []
    learner._improve = batches.append
    steps, rewards = rollout.collect(learner.policy, 10)
    deviations = (steps.samples - learner.policy.act(steps.observations)) / np.exp(learner.policy.log_std)
    learner.observe(steps, rewards)
    learner.update(0, 1)
    expected = -0.5 * deviations**2 - learner.policy.log_std
    assert batches[0].log_probabilities.numpy() == pytest.approx(expected.ravel(), abs=1e-4)


def test_reinforce_keeps_its_balance_to_the_end_of_a_long_run(tmp_path):
    """With ten times the step size, a run of falls saturates its policy for good, and it scores 9."""
    settings = {"learner": "reinforce", "teacher": "oracle", "labels": 150, "seed": 7101, "quiet": True}
    assert rather.teach("CartPole-v1", out=tmp_path, **settings).evaluate(5).mean_return > 400
