"""All of a run's randomness, which a checkpoint holds."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from rather.runs.checkpoints import State


class Randomness:
    """Our parts draw from `rng`. Users' own nets draw from PyTorch's generator, so the run has a state of that too."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self._torch = torch.Generator().manual_seed(seed % 2**63).get_state()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Leaves PyTorch's generator as it found it, for a callback or an outside learner."""
        theirs = torch.get_rng_state()
        torch.set_rng_state(self._torch)
        try:
            yield
        finally:
            self._torch = torch.get_rng_state()
            torch.set_rng_state(theirs)

    def state_dict(self) -> State:
        return {"numpy": self.rng.bit_generator.state, "torch": self._torch.numpy()}

    def load_state_dict(self, state: State) -> None:
        self.rng.bit_generator.state = state["numpy"]
        self._torch = self._torch if state["torch"] is None else torch.from_numpy(state["torch"])
