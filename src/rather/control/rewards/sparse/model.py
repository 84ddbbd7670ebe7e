"""A reward that is a weighted sum of terms. Its members are draws from the posterior."""

from dataclasses import replace
from typing import Self

import numpy as np

from rather.control.envs.spaces import Spaces
from rather.control.rewards.base import StepReward
from rather.control.rewards.sparse.basis import Basis
from rather.runs.checkpoints import State

CHUNK = 2048  # rows at a time


class SparseReward(StepReward):
    """With no basis, every output is 0."""

    KIND = "sparse"

    def __init__(self, spaces: Spaces, members: int) -> None:
        super().__init__(spaces, members, sharpness=1)
        self.basis: Basis | None = None
        self.weights = np.zeros((members, 0), np.float32)
        # What each member gives any step, any step that ends an episode, and a step in the absorbing state.
        self.constants = np.zeros((3, members, 1), np.float32)

    def outputs(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: np.ndarray) -> np.ndarray:
        outputs = self.constants[0] + self.constants[1] * ends
        if (basis := self.basis) is None:
            return np.asarray(outputs)
        of_steps, of_progress, of_endings = basis.split(self.weights)
        for rows in (slice(start, start + CHUNK) for start in range(0, len(ends), CHUNK)):
            table, some = basis.inputs(before[rows], actions[rows], after[rows]), outputs[:, rows]
            some += of_steps @ basis.steps(basis.inputs, table) + of_progress @ basis.changes(table)
            if ends[rows].any():
                some[:, ends[rows]] += of_endings @ basis.endings(basis.inputs, table[:, ends[rows]])
        return np.asarray(outputs)

    def absorbing_outputs(self) -> np.ndarray:
        return np.asarray(self.constants[2])

    def state_dict(self) -> State:
        own = {"basis": self.basis and self.basis.state_dict(), "weights": self.weights, "constants": self.constants}
        return super().state_dict() | own

    @classmethod
    def from_state_dict(cls, state: State) -> Self:
        model = cls(Spaces.from_description(state["spaces"]), len(state["weights"]))
        model.load_state_dict(state)
        return model

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self.basis = state["basis"] and Basis.from_state_dict(state["basis"])
        self.weights, self.constants = state["weights"], state["constants"]

    def _reorder(self, spaces: Spaces) -> None:
        if self.basis:
            old, new, inputs = self.spaces.observation, spaces.observation, self.basis.inputs
            seen, done = old.columns_in(new), self.spaces.action.columns_in(spaces.action)
            places = np.concatenate([seen, len(seen) + done, len(seen) + len(done) + seen])
            moved = new.centres[seen] - old.centres
            shifts = np.concatenate([moved, 0 * done, moved])[inputs.order] + inputs.shifts
            self.basis = replace(self.basis, inputs=replace(inputs, order=places[inputs.order], shifts=shifts))
