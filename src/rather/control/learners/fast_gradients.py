"""The losses' gradients by hand, since autograd's calls cost more than the arithmetic of small nets.

This is only a fast path. A loss that is overridden, or edited where it stands, gets autograd instead.
benchmarks/gradients.py times the two, and tests/control/test_gradients.py holds them to each other.
"""

import inspect
import math
import zlib
from typing import Any

import torch
from torch import Tensor

from rather.control.learners.actor_critic import ActorCritic, Batch
from rather.control.learners.distribution import NORMAL_ENTROPY, Distribution
from rather.control.learners.settings import A2cSettings, PpoSettings, SacSettings, TrpoSettings
from rather.control.nets.mlp import MINUS_ONE, Mlp
from rather.control.policies.policy import LOG_STD_RANGE

# The losses that these gradients were derived from, as a checksum of their source for each learner.
DERIVED_FROM: dict[type, int] = {
    SacSettings: 0xA8265440,
    PpoSettings: 0xEFA17942,
    A2cSettings: 0xACBEEF6A,
    TrpoSettings: 0x22E65C0B,
}


def covers(settings: Any, *losses: Any) -> bool:
    try:
        return checksum(*losses) == DERIVED_FROM.get(type(settings)) and bool(settings.fast_gradients)
    except (OSError, AttributeError):  # a loss that has no source is not ours
        return False


def checksum(*losses: Any) -> int:
    return zlib.crc32("".join(inspect.getsource(loss.__code__) for loss in losses).encode())


@torch.inference_mode()
def squared_error(critics: Mlp, inputs: Tensor, targets: Tensor) -> list[Tensor]:
    """Of half of each member's mean squared error."""
    return critics.gradients(*_regression(critics, inputs, targets))


def actor_critic(nets: ActorCritic, batch: Batch, clip: float, entropy_weight: float) -> list[Tensor]:
    """Of PPO's two losses, which without `clip` are A2C's. The CNN is left to autograd."""
    inputs = batch.inputs.detach()
    with torch.inference_mode():
        trace = nets.actor.trace(inputs)
        distribution = Distribution(nets.layout, trace[-1][0], nets.log_std, batch.masks)
        ratios = batch.ratios(distribution)
        unclipped = (ratios + MINUS_ONE) * batch.advantages.sign() < clip
        weights = (ratios * batch.advantages * unclipped).div_(-ratios.numel())
        grad_output, grad_log_std = _score(distribution, batch.samples, weights, -entropy_weight)
        actor, critic = (trace, grad_output[None]), _regression(nets.critic, inputs, batch.returns.unsqueeze(1))
        gradients = [*nets.actor.gradients(*actor), grad_log_std * (distribution.log_std == nets.log_std)]
        critic_gradients = nets.critic.gradients(*critic)
    if nets.encoder:
        features = slice(nets.numbers, None)
        with torch.no_grad():
            grad_features = nets.actor.grad_input(*actor, features) + nets.critic.grad_input(*critic, features)
        gradients += torch.autograd.grad(batch.inputs[:, features], nets.encoder_parameters, grad_features)
    return gradients + critic_gradients


@torch.inference_mode()
def sac_actor(
    actor: Mlp, critics: Mlp, log_temperature: Tensor, observations: Tensor, noise: Tensor, target_entropy: float
) -> list[Tensor]:
    """Of SAC's actor loss, and then of its temperature loss."""
    trace = actor.trace(observations)
    mean, free_log_std = trace[-1][0].chunk(2, -1)
    log_std = free_log_std.clamp(*LOG_STD_RANGE)
    offsets = log_std.exp().mul_(noise)
    actions = (mean + offsets).tanh_()
    critic_trace = critics.trace(torch.cat([observations, actions], -1))
    shares = torch.full_like(critic_trace[-1], 1 / critics.members)
    grad_actions = critics.grad_input(critic_trace, shares, slice(observations.shape[-1], None))

    jacobian, temperature = 1 - actions.square(), math.exp(log_temperature.item())
    grad_mean = (2 * temperature * actions).sub_(grad_actions * jacobian)
    grad_log_std = (grad_mean * offsets).sub_(temperature).mul_(log_std == free_log_std)
    grad_output = torch.cat([grad_mean, grad_log_std], -1).div_(len(noise))
    entropy = (log_std + (jacobian + 1e-6).log_()).mean() + NORMAL_ENTROPY
    return [*actor.gradients(trace, grad_output[None]), entropy - target_entropy]


def _regression(net: Mlp, inputs: Tensor, targets: Tensor) -> tuple[list[Tensor], Tensor]:
    trace = net.trace(inputs)
    return trace, (trace[-1] - targets).div_(len(inputs))


def _score(distribution: Distribution, samples: Tensor, weights: Tensor, bonus: float) -> tuple[Tensor, Tensor]:
    """Of `weights @ log_probabilities + bonus * entropy`, at the outputs and at the log standard deviations."""
    deviations, column = distribution.deviations(samples), weights.unsqueeze(1)
    grad_means = column * deviations * distribution.inverse_std
    grad_log_std = weights @ (deviations * deviations + MINUS_ONE) + bonus
    if not distribution.choices:
        return grad_means, grad_log_std
    grad_output = torch.empty_like(samples)
    grad_output[:, distribution.continuous] = grad_means
    for columns, logits in distribution.choices:
        chances = logits.exp()
        grad_entropy = chances * ((chances * logits).sum(-1, keepdim=True) - logits) / len(samples)
        grad_output[:, columns] = column * (samples[:, columns] - chances) + bonus * grad_entropy
    return grad_output, grad_log_std
