"""Trust region policy optimisation (Schulman et al. 2015)."""

from collections.abc import Callable

import torch
from torch import Tensor

from rather.control.learners.base import Task
from rather.control.learners.distribution import Distribution
from rather.control.learners.on_policy import Batch, OnPolicy
from rather.control.learners.settings import TrpoSettings

DAMPING = 0.1
CONJUGATE_STEPS = 15
FISHER_STRIDE = 5  # a sample gives the curvature well enough, as in the paper
BACKTRACKS, SHRINK = 10, 0.8


class Trpo(OnPolicy):
    def __init__(self, task: Task, settings: TrpoSettings) -> None:
        super().__init__(task, settings)
        self._settings = settings
        self._policy_weights = self._optimiser.weights[: sum(each.numel() for each in self._policy_parameters)]

    def _improve(self, batch: Batch) -> None:
        self._step_policy(batch)
        self._fit_critic(batch, self._settings.epochs, self._settings.batch)

    def _step_policy(self, batch: Batch) -> None:
        """Along the natural gradient, as far as improves the objective within the limit on KL."""
        old, objective = self._fixed(batch.inputs, batch.masks), self._objective(batch)
        gradient = self._gradient(objective)
        sample = batch.inputs[::FISHER_STRIDE], None if batch.masks is None else batch.masks[::FISHER_STRIDE]
        kl_gradient = self._gradient(self._distribution(*sample).divergence(self._fixed(*sample)), again=True)

        def fisher(vector: Tensor) -> Tensor:
            return self._gradient(kl_gradient @ vector) + DAMPING * vector

        direction = conjugate_gradient(fisher, gradient)
        step = direction * (2 * self._settings.max_kl / (direction @ fisher(direction) + 1e-12)).sqrt()
        start = self._policy_weights.clone()
        with torch.no_grad():
            for attempt in range(BACKTRACKS):
                self._policy_weights.copy_(start + SHRINK**attempt * step)
                within = self._distribution(batch.inputs, batch.masks).divergence(old) <= self._settings.max_kl
                if within and self._objective(batch) > objective:
                    return
            self._policy_weights.copy_(start)

    @torch.no_grad()
    def _fixed(self, inputs: Tensor, masks: Tensor | None) -> Distribution:
        return self._distribution(inputs, masks)

    def _objective(self, batch: Batch) -> Tensor:
        """The importance-weighted advantage, with the entropy bonus."""
        distribution = self._distribution(batch.inputs, batch.masks)
        ratios = (distribution.log_probabilities(batch.samples) - batch.log_probabilities).exp()
        return (ratios * batch.gains).mean() + self._settings.entropy * distribution.entropy()

    def _gradient(self, value: Tensor, again: bool = False) -> Tensor:
        parts = torch.autograd.grad(
            value, self._policy_parameters, retain_graph=True, create_graph=again, materialize_grads=True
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
