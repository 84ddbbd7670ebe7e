"""A policy as NumPy arrays: quick to call, and loaded without PyTorch."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from rather.control.moments import Moments
from rather.control.spaces import Spaces
from rather.errors import RatherError
from rather.runs.checkpoints import State

LOG_STD_RANGE = (-5.0, 1.0)
Layers: TypeAlias = list[tuple[np.ndarray, np.ndarray]]  # weights [in, out] and biases [out]


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """`policy(observation)` gives the likeliest action, in the environment's own spaces. Batches too."""

    spaces: Spaces
    inputs: Moments
    layers: Layers
    activation: str  # "relu" or "tanh"
    # Without it the last layer gives log standard deviations after the means, and actions go through tanh.
    log_std: np.ndarray | None

    def __call__(self, observation: Any) -> Any:
        try:
            vectors = self.spaces.observation.encode(observation)
        except (ValueError, KeyError, IndexError, TypeError) as error:
            raise RatherError(f"That observation is not from the space the policy knows: {error}") from error
        return self.spaces.action.decode(self.act(vectors))

    def act(self, observations: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """From observation vectors to action vectors, which are sampled if there is an `rng`."""
        hidden = self.inputs.standardise(observations)
        for weights, biases in self.layers[:-1]:
            hidden = hidden @ weights + biases
            hidden = np.maximum(hidden, 0) if self.activation == "relu" else np.tanh(hidden)
        output = hidden @ self.layers[-1][0] + self.layers[-1][1]

        layout = self.spaces.action
        actions = output[..., : layout.width].copy()
        if rng is not None and layout.continuous:
            log_std = output[..., layout.width :] if self.log_std is None else self.log_std
            noise = rng.standard_normal((*actions.shape[:-1], len(layout.continuous)), np.float32)
            actions[..., layout.continuous] += np.exp(log_std.clip(*LOG_STD_RANGE)) * noise
        for columns in layout.choices:
            logits = actions[..., columns]
            picks = (logits if rng is None else logits + rng.gumbel(size=logits.shape)).argmax(-1)
            actions[..., columns] = picks[..., None] == np.arange(logits.shape[-1])
        return np.asarray(np.tanh(actions) if self.log_std is None else actions)

    def state(self) -> State:
        return {**vars(self), "spaces": self.spaces.describe(), "inputs": self.inputs.state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        inputs = Moments()
        inputs.restore(state["inputs"])
        spaces = Spaces.from_description(state["spaces"])
        return cls(spaces, inputs, state["layers"], state["activation"], state["log_std"])
