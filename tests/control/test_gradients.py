"""The learners work out their own gradients, and each is held to autograd's here."""

import numpy as np
import pytest
import torch
from toys import Slider, Switchboard, start

from rather.control.learners.on_policy import Batch
from rather.control.nets.mlp import ACTIVATIONS, Mlp
from rather.control.nets.optimiser import Adam
from rather.control.policies.policy import LOG_STD_RANGE


def normal(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


def assert_gradients(found, loss, parameters):
    expected = torch.autograd.grad(loss, parameters, materialize_grads=True)
    assert any(each.any() for each in expected)
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close(ours.ravel(), theirs.ravel(), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden", [[], [5, 4]])
def test_a_net_carries_slopes_back(activation, hidden):
    net, inputs, slopes = Mlp(2, [3, *hidden, 2], activation, np.random.default_rng(0)), normal(7, 3), normal(2, 7, 2)
    trace = net.trace(inputs)
    found = [*net.gradients(trace, slopes), net.input_slopes(trace, slopes, slice(None))]
    leaves = [each.requires_grad_() for each in (*net.parameters, inputs)]
    assert_gradients(found, (net(inputs) * slopes).sum(), leaves)


def test_sacs_actor_climbs_the_lower_critic_and_the_entropy():
    learner, _ = start(Slider)
    learner._actor.layers[-1][0].detach().mul_(40)
    learner._actor.layers[-1][1].detach().zero_()
    observations, noise = 3 * normal(64, 1), normal(64, 1) / 4
    mean, free = learner._actor(observations)[0].chunk(2, -1)
    log_std = free.clamp(*LOG_STD_RANGE)
    assert 0 < (log_std == free).sum() < 64
    actions = (mean + log_std.exp() * noise).tanh()
    entropy = (log_std + (1 - actions.square()).log()).mean() + torch.distributions.Normal(0, 1).entropy()
    value = learner._critics(torch.cat([observations, actions], -1)).amin(0).mean()
    temperature = learner._log_temperature
    loss = temperature[0] * (entropy.item() + 1) - value - temperature.exp().item() * entropy
    with torch.no_grad():
        found = learner._actor_gradients(observations, noise)
    assert_gradients(found, loss, [*learner._actor.parameters, temperature])


@pytest.mark.parametrize("env", [Slider, Switchboard])
def test_ppo_steps_on_the_clipped_objective(env):
    learner, rollout = start(env, learner="ppo", ppo={"entropy": 0.3})
    learner._actor.layers[-1][0].detach().mul_(100)
    steps, _ = rollout.collect(learner.policy, 4)
    observations, samples = (torch.from_numpy(each).flatten(0, 1) for each in (steps.observations, steps.samples))
    distribution = learner._distribution(observations)
    now, (drift, gains, returns) = distribution.log_probabilities(samples), normal(3, len(samples))
    batch = Batch(observations, samples, now.detach() + 0.3 * drift, gains, returns, np.concatenate(steps.observations))
    ratios = (now - batch.log_probabilities).exp()
    objective = torch.minimum(ratios * gains, ratios.clamp(0.8, 1.2) * gains).mean() + 0.3 * distribution.entropy()
    loss = 0.5 * (learner._critic(observations).ravel() - returns).square().mean() - objective
    found = []
    learner._optimiser.step = lambda gradients, _: found.extend(gradients)
    learner._step(batch, clip=0.2)
    assert_gradients(found, loss, learner._optimiser._parameters)


def test_adam_matches_pytorchs():
    ours, theirs = (Mlp(2, [3, 4, 1], "tanh", np.random.default_rng(0)) for _ in range(2))
    optimiser = Adam(ours.parameters, 0.01, weight_decay=0.5)
    plain = torch.optim.AdamW([each.requires_grad_() for each in theirs.parameters], 0.01, weight_decay=0.5)
    inputs = torch.linspace(-1, 1, 15).view(5, 3)
    for _ in range(20):
        optimiser.step(torch.autograd.grad((ours(inputs) - 1).square().mean(), ours.parameters), max_norm=0.5)
        plain.zero_grad()
        (theirs(inputs) - 1).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters, 0.5)
        plain.step()
    torch.testing.assert_close(ours(inputs), theirs(inputs))
