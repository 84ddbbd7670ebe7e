"""A running mean and spread."""

import math

import numpy as np

from rather.runs.checkpoints import State

LIMIT = 10.0  # standard deviations
ROUNDING = 1e-12  # a variance that float32's rounding could give a number near 1


class RunningMeanStd:
    """The mean and standard deviation of each column, over all the batches so far."""

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self.count = 0
        self.mean = np.zeros(shape)
        self.variance = np.zeros(shape)
        self.spread = np.ones(shape)

    def update(self, batch: np.ndarray) -> None:
        """Takes in a batch, by the pairwise formula of Chan et al."""
        batch = batch.reshape(math.prod(batch.shape[: batch.ndim - self.mean.ndim]), *self.mean.shape).astype(float)
        share = len(batch) / (self.count + len(batch))
        gap = batch.mean(axis=0) - self.mean
        variance = (1 - share) * (self.variance + share * gap**2) + share * batch.var(axis=0)
        self.load_state_dict({"count": self.count + len(batch), "mean": self.mean + share * gap, "variance": variance})

    def standardise(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((values - self.mean) / self.spread, np.float32).clip(-LIMIT, LIMIT)

    def novelty(self, rows: np.ndarray) -> np.ndarray:
        """How far each lies from the mean, on a logarithmic scale on which a usual one is near 0."""
        return np.asarray(np.log((np.square(self.standardise(rows)).sum(-1) + 1) / (rows.shape[-1] + 1)))

    def state_dict(self) -> State:
        return {"count": self.count, "mean": self.mean, "variance": self.variance}

    def load_state_dict(self, state: State) -> None:
        self.count, self.mean, self.variance = (state["count"], np.array(state["mean"]), np.array(state["variance"]))
        # What has never varied is left at its own scale.
        self.spread = np.where(self.varies, np.sqrt(self.variance), 1)

    @property
    def varies(self) -> np.ndarray:
        return np.asarray(self.variance > self._noise)

    @property
    def _noise(self) -> np.ndarray:
        """The variance that is only rounding: a number's own, or that of the sums in float64 that it came from."""
        relative = np.maximum(self.mean**2, ROUNDING * self.variance.clip(max=1).max(initial=0))
        return np.asarray(ROUNDING * relative.clip(max=1))
