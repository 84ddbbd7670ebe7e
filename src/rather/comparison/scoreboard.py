"""Takes the reward model's place in the loop."""

from collections.abc import Sequence

import numpy as np

from rather.comparison.standings import matches_in, pairs_of
from rather.feedback.predictions import Prediction
from rather.feedback.records import Label
from rather.runs.checkpoints import Composite


class Scoreboard(Composite):
    """Counts the answers that stand, afresh each time, and trains on none of them."""

    informed = True

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.names = names
        self.load([])

    @property
    def clear(self) -> bool:
        """The stopping rule."""
        return all(pair.clear for pair in self.pairs)

    def load(self, labels: Sequence[Label]) -> Sequence[Label]:
        self.matches = matches_in(labels)
        self.pairs = pairs_of(self.names, self.matches)
        return []

    def scores(self, candidates: Sequence[object]) -> np.ndarray:
        return np.zeros((1, len(candidates)))

    def predictions(self) -> list[Prediction]:
        return []

    def fit(self, weights: np.ndarray) -> float:
        return 0.0

    def forget(self) -> None: ...
