"""Trust region policy optimisation (Schulman et al. 2015)."""

from collections.abc import Callable

import torch
from torch import Tensor

from rather.control.learners.actor_critic import Batch
from rather.control.learners.distribution import Distribution
from rather.control.learners.on_policy import OnPolicy
from rather.control.learners.settings import TrpoSettings

DAMPING = 0.1
CONJUGATE_STEPS = 15
FISHER_STRIDE = 5  # a sample gives the curvature well enough, as in the paper
BACKTRACKS, SHRINK = 10, 0.8


class Trpo(OnPolicy[TrpoSettings]):
    """A natural gradient step on the surrogate objective, and then Adam's steps for the critic."""

    def policy_loss(self, distribution: Distribution, batch: Batch) -> Tensor:
        surrogate = (batch.ratios(distribution) * batch.advantages).mean()
        return -surrogate - self.entropy_weight * distribution.entropy()

    def value_loss(self, values: Tensor, batch: Batch) -> Tensor:
        return 0.5 * (values - batch.returns).square().mean()

    def _improve(self, batch: Batch) -> None:
        self._step_policy(batch)
        self._fit_critic(batch, self.settings.epochs, self.settings.batch, self.settings.gradient_norm)

    def _step_policy(self, batch: Batch) -> None:
        """Along the natural gradient, as far as lowers the loss within the limit on KL."""
        distribution, max_kl = self.nets.distribution, self.settings.max_kl
        whole = batch.inputs, batch.masks
        sample = batch.inputs[::FISHER_STRIDE], None if batch.masks is None else batch.masks[::FISHER_STRIDE]
        with torch.no_grad():
            old, old_sample = distribution(*whole), distribution(*sample)
        loss = self.policy_loss(distribution(*whole), batch)
        gradient = self._gradient(-loss)
        kl_gradient = self._gradient(distribution(*sample).kl_divergence(old_sample), create_graph=True)

        def fisher(vector: Tensor) -> Tensor:
            return self._gradient(kl_gradient @ vector) + DAMPING * vector

        direction = conjugate_gradient(fisher, gradient)
        step = direction * (2 * max_kl / (direction @ fisher(direction) + 1e-12)).sqrt()
        weights = self._optimiser.weights[: len(step)]  # the policy's come first
        start = weights.clone()
        with torch.no_grad():
            for attempt in range(BACKTRACKS):
                weights.copy_(start + SHRINK**attempt * step)
                new = distribution(*whole)
                if new.kl_divergence(old) <= max_kl and self.policy_loss(new, batch) < loss:
                    return
            weights.copy_(start)

    def _gradient(self, value: Tensor, create_graph: bool = False) -> Tensor:
        parts = torch.autograd.grad(
            value, self.nets.policy_parameters, retain_graph=True, create_graph=create_graph, materialize_grads=True
        )
        return torch.cat([part.ravel() for part in parts])


def conjugate_gradient(product: Callable[[Tensor], Tensor], target: Tensor) -> Tensor:
    """Approaches the x for which product(x) = target, where `product` is a positive definite matrix."""
    solution, residual, direction = torch.zeros_like(target), target, target
    for _ in range(CONJUGATE_STEPS):
        size = residual @ residual
        if size < 1e-10:
            break
        image = product(direction)
        step = size / (direction @ image)
        solution, residual = solution + step * direction, residual - step * image
        direction = residual + (residual @ residual) / size * direction
    return solution
