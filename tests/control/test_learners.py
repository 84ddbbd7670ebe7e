from functools import partial

import numpy as np
import pytest
import torch
from toys import Constant, Counter, Slider, Spot, Switchboard, start, training

import rather
from rather.control.data.rollout import Rollout
from rather.control.learners import LEARNERS
from rather.control.learners.advantages import gae
from rather.control.learners.base import learning_rate_decay
from rather.control.learners.endings import practice, staged
from rather.control.learners.replay import ReplayBuffer
from rather.control.learners.settings import EndingSettings
from rather.control.nets.mlp import Mlp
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
    assert gae(rewards, values, next_values, ended, 0.5, 0.5).ravel().tolist() == [1.25, 3, -0.5]


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(
    ("terminates", "ending", "value"), [(False, 0, 10), (True, 0, 1), (True, 1, 10), (True, -1, -8)]
)
def test_truncation_bootstraps_and_termination_earns_the_absorbing_state(name, terminates, ending, value):
    quick = {"sac": {"tau": 0.5, "batch": 16, "early_penalty": 1}}
    quick |= {"ppo": {"horizon": 4, "epochs": 12, "learning_rate": 0.01}}
    quick |= {"trpo": quick["ppo"]} | {each: {"horizon": 1, "learning_rate": 0.05} for each in ("a2c", "reinforce")}
    learner, rollout = start(partial(Constant, 1, terminates), learner=name, gamma=0.9, **quick)
    with computing():
        for _ in range(400 if name in ("a2c", "reinforce") else 60):
            learner.observe(*rollout.collect(learner.policy, learner.horizon))
            learner.update(ending, remaining=1 if name == "sac" else 0.1)
    learned = learner.critics(torch.zeros(1, 2)).mean().item() if name == "sac" else learner.values(np.zeros((1, 1)))
    assert learned + (name == "sac") * 10 * ending == pytest.approx(value, abs=0.5)  # its values are over an ending's


@pytest.mark.parametrize(
    ("steps", "remaining", "practised"),
    [(1000, 1, 0), (150_000, 1, 0.5), (10**6, 1, 1), (1000, 0.75, 0.5), (1000, 0, 1)],
)
def test_a_fall_costs_little_at_first_and_much_at_last_but_a_prize_stays_whole(steps, remaining, practised):
    rewards, terminated = np.float32([[2] * 9 + [-46, 1, 100], [0] * 9 + [1, 1, 1]])
    settings = EndingSettings(early_penalty=0.25, late_penalty=3)
    added = staged(rewards, 0.9, terminated, settings, practice(steps, remaining))
    outsized, forgone = 46 - 3 * 3**0.5, 0.9 * 2 / (1 - 0.9)
    late = -2 * practised * forgone
    assert added == pytest.approx([0] * 9 + [0.75 * (1 - practised) * outsized + late, late, 0], abs=1e-3)
    assert not staged(rewards, 0.9, terminated, EndingSettings(), practice(steps, remaining)).any()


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
    actor = learner.actor if name == "sac" else learner.nets.actor
    mean = actor(torch.from_numpy(learner.policy.inputs.standardise(observations)))[0, :, :1].detach()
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
    assert [len(batch.advantages) for batch in batches] == [5, 5]
    assert (batches[0].advantages / batches[0].advantages[-1]).tolist() == pytest.approx([1.9375, 1.875, 1.75, 1.5, 1])


def test_trpo_improves_within_its_trust_region():
    learner, rollout = start(partial(Switchboard, mixed=True), learner="trpo", trpo={"max_kl": 0.02, "horizon": 20})
    batches = []
    learner._improve = batches.append
    for _ in range(2):  # the first only scales the inputs
        learner.observe(*rollout.collect(learner.policy, 20))
    learner.update(0, 1)
    (batch,) = batches
    old = learner.nets.distribution(batch.inputs)
    learner._step_policy(batch)
    assert 0.005 < learner.nets.distribution(batch.inputs).kl_divergence(old) <= 0.02
    assert learner.policy_loss(learner.nets.distribution(batch.inputs), batch) < -0.05


def test_a_warm_up_ranges_from_violent_to_gentle_and_leaves_choices_whole():
    learner, rollout = start(partial(Switchboard, mixed=True), envs=3)
    steps, _ = rollout.collect(learner.policy, 200, gentlest=0)
    dials = steps.samples[..., learner.policy.spaces.action.continuous]
    assert dials.std(axis=(0, 2)) == pytest.approx([0.6, 0.3, 0], abs=0.07)
    assert ((steps.actions == 1).sum(axis=-1) >= 2).all()


@pytest.mark.parametrize("most", [0, 0.9])
def test_persistent_noise_makes_runs_of_choices_in_some_copies_and_favours_none(most):
    learner, rollout = start(partial(Switchboard, mixed=True), envs=3)
    steps, _ = rollout.collect(learner.policy, 1500, persistence=most)
    kept = most * np.array([1, 3, 5]) / 6
    for columns in learner.policy.spaces.action.choices:
        chosen = steps.actions[..., columns]
        even, picks = 1 / chosen.shape[-1], chosen.argmax(-1)
        assert (picks[1:] == picks[:-1]).mean(0) == pytest.approx(kept + (1 - kept) * even, abs=0.04)
        assert chosen.mean((0, 1)) == pytest.approx(even, abs=0.05)


@pytest.mark.parametrize(
    ("env", "settings", "first"),
    [("CartPole-v1", {}, 0.9), ("CartPole-v1", {"learner": "a2c"}, 0), ("Pendulum-v1", {"learner": "ppo"}, 0)],
)
def test_only_ppo_starts_with_runs_of_choices_and_it_ends_with_none(store, monkeypatch, env, settings, first):
    given, collect = [], Rollout.collect
    monkeypatch.setattr(Rollout, "collect", lambda *arguments: given.append(arguments[-1]) or collect(*arguments))
    run = training(store, env, true_reward=True, steps=1600, ppo={"horizon": 8, "epochs": 1}, **settings)
    while not run.loop.pacer.finished:
        run.turn()
    assert given[0] == first and given[-1] == 0 and given == sorted(given, reverse=True)


def test_the_step_size_follows_practice_and_the_closing_stretch():
    assert learning_rate_decay(5000, remaining=1) == 1
    assert [learning_rate_decay(40_000, remaining) for remaining in (1, 0.5, 0)] == [0.5, 0.25, 0]


def test_old_log_probabilities_are_those_of_the_policy_that_drew_the_samples():
    learner, rollout = start(Slider, learner="ppo")
    learner.nets.actor.layers[-1][0].detach().mul_(100)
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


def updated(name, env=Slider, updates=1, table=(), remaining=0.5, **settings):
    """A learner, just after an update."""
    small = {"batch": 16} if "batch" in type(LEARNERS[name]).model_fields else {}
    learner, rollout = start(env, learner=name, envs=2, **{name: small | dict(table)}, **settings)
    for _ in range(updates):
        learner.observe(*rollout.collect(learner.policy, min(learner.horizon, 40) if "horizon" in table else 40))
        learner.update(0, remaining)
    return learner


def numbers(state):
    if isinstance(state, dict | list | tuple):
        return [numbers(part) for part in (state.values() if isinstance(state, dict) else state)]
    return state.tolist() if isinstance(state, np.ndarray) else state


SHARED = {"policy_loss", "value_loss", "entropy", "learning_rate"}
ON_POLICY = SHARED | {"approx_kl", "explained_variance"}
METRICS = {"sac": SHARED | {"temperature", "temperature_loss", "q_values"}, "ppo": ON_POLICY | {"clip_fraction"}}
NOISY_CNN = {"convolutions": [[4, 4, 4]], "features": 8, "dropout": 0.5, "batch_norm": True}


@pytest.mark.parametrize(("name", "env"), [*((name, Slider) for name in LEARNERS), ("ppo", Spot)])
def test_metrics_are_finite_and_change_nothing(name, env):
    learner = updated(name, env, **{"eyes": NOISY_CNN} if env is Spot else {})
    before = numbers([learner.state_dict(), learner._rng.bit_generator.state])
    metrics = learner.metrics()
    assert set(metrics) == {f"train/{each}" for each in METRICS.get(name, ON_POLICY)}
    assert all(type(value) is float and np.isfinite(value) for value in metrics.values())
    assert learner.metrics() == metrics and metrics.get("train/approx_kl", 1) > 0
    assert numbers([learner.state_dict(), learner._rng.bit_generator.state]) == before


def test_metrics_have_the_values_that_are_known():
    metrics = updated("ppo", partial(Switchboard, mixed=True), table={"learning_rate": 1e-9}).metrics()
    entropy = np.log(3 * 2) + torch.distributions.Normal(0, np.exp(-0.5)).entropy().item()
    assert metrics["train/entropy"] == pytest.approx(entropy, abs=0.01)
    assert metrics["train/learning_rate"] == pytest.approx(0.5e-9, rel=1e-6, abs=0)
    assert (metrics["train/approx_kl"], metrics["train/clip_fraction"]) == pytest.approx((0, 0), abs=1e-6)
    table = {"learning_rate": 0.01, "batch": 80}
    first, last = (updated("ppo", partial(Counter, 4, True), count, table).metrics() for count in (1, 8))
    assert first["train/explained_variance"] < 0.5 < 0.9 < last["train/explained_variance"] <= 1


def test_reinforce_reports_nothing_stale_which_a_resumed_run_would_lack():
    learner, rollout = start(partial(Counter, 5, True), learner="reinforce", envs=1)
    reported = []
    for _ in range(4):
        learner.observe(*rollout.collect(learner.policy, 3))
        learner.update(0, 1)
        reported.append(bool(learner.metrics()))
    assert reported == [False, True, False, True]


OTHER = {"hidden": [3], "critic_hidden": [3], "first_action": [0.5], "learning_rate": 0.02, "horizon": 3, "batch": 7}
OTHER |= {"gae_lambda": 0.5, "entropy": 0.5, "gradient_norm": 1e-6, "epochs": 3, "clip": 1e-3, "max_kl": 1e-3}
OTHER |= {"baseline": False, "steps_per_update": 5, "lookahead": 3, "tau": 0.9, "early_entropy": 0.5}
# These have tests of their own.
OTHER |= dict.fromkeys(["early_penalty", "late_penalty", "buffer_megabytes", "fast_gradients"])


@pytest.mark.parametrize("name", LEARNERS)
def test_each_setting_changes_what_is_learned(name):
    def learned(**table):
        brief = {"late_penalty": 1} | ({"epochs": 1} if "epochs" in fields else {})
        return numbers(updated(name, partial(Counter, 4, True), 2, brief | table, 1).policy.layers)

    fields = type(LEARNERS[name]).model_fields
    usual = learned()
    assert learned() == usual
    assert [key for key in fields if OTHER[key] is not None and learned(**{key: OTHER[key]}) == usual] == []


def test_the_early_entropy_bonus_is_gone_once_the_agent_is_practised():
    def entropy(bonus, remaining):
        return updated("ppo", Switchboard, 3, {"early_entropy": bonus}, remaining).metrics()["train/entropy"]

    assert entropy(5, remaining=1) > entropy(0, remaining=1)
    assert entropy(5, remaining=0.5) == entropy(0, remaining=0.5)


def test_dead_units_are_revived_and_no_output_changes():
    rng, inputs = np.random.default_rng(0), torch.randn(200, 3, generator=torch.Generator().manual_seed(0))
    net, target = (Mlp(2, [3, 16, 16, 1], "relu", np.random.default_rng(1)) for _ in range(2))
    for each in (net, target):
        for _, biases in each.layers[:2]:
            biases[0, :, :8] = -100

    def awake():
        return sum(int((outputs.amax(1) > 0).sum()) for outputs in net.trace(inputs)[1:-1])

    outputs, before = net(inputs), awake()
    net.revive(inputs, rng, target)
    assert before <= 48 and awake() >= 60
    torch.testing.assert_close((net(inputs), target(inputs)), (outputs, outputs))
