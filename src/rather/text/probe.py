"""A linear probe: a Bradley-Terry head on a frozen model's states, averaged over the reply. It suits few labels."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit
from transformers import AutoModelForTokenClassification

from rather.blas import one_blas_thread
from rather.errors import RatherError
from rather.runs.checkpoints import State
from rather.text.batches import chunks
from rather.text.data.entries import Entry
from rather.text.distributed import Distributed, array
from rather.text.models import in_bfloat16, load, token_limit
from rather.text.reward_model import MEAN, TextRewardModel
from rather.text.reward_trainer import opening, subsampled_and_flipped
from rather.text.settings import PROBE_MODEL, RewardSettings

FOLDS = 5
PENALTIES = 10, 3, 1, 0.3, 0.1, 0.01  # L2, against the summed loss, on gaps of unit length. Of equals, the first wins
LAYERS = 14  # of the default model's 30: its later ones serve the next token, and score no better
TOKENS_READ, LEAST_TOKENS, MOST_TOKENS = 500_000, 96, 512  # in all, and of one text
STEP = 128  # entries


class Pairs(NamedTuple):
    """Each says how likely its first reply is to be preferred. A thumb's second is the usual reply, at -1."""

    entries: np.ndarray
    first: np.ndarray
    second: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


class ProbeTrainer:
    """Each step reads some of the entries, and the last fits the head. Its penalty is chosen by cross-validation."""

    def __init__(self, entries: Sequence[Entry], settings: RewardSettings, distributed: Distributed) -> None:
        self.entries, self._distributed, self._settings = (
            subsampled_and_flipped(entries, settings),
            distributed,
            settings,
        )
        self.entries.sort(key=lambda entry: max(map(len, entry.replies)))  # so that little of a pass is padding
        head: dict[str, Any] = {"num_labels": 1, "ignore_mismatched_sizes": True}
        head |= {"num_hidden_layers": LAYERS} if settings.model == PROBE_MODEL else {}
        model, tokenizer, _ = load(AutoModelForTokenClassification, settings.model, distributed.device, **head)
        share = np.clip(TOKENS_READ // sum(len(entry.replies) for entry in self.entries), LEAST_TOKENS, MOST_TOKENS)
        tokenizer.model_max_length = min(settings.max_tokens or int(share), token_limit(model, tokenizer))
        model.config.pooling, self.reward_model = MEAN, TextRewardModel(model, tokenizer)
        if settings.bfloat16:
            in_bfloat16(model.base_model, distributed.device)
        self._states = list[np.ndarray]()
        self.step, self.steps = 0, -(-len(self.entries) // STEP)
        self.left_out: list[np.ndarray] = []  # each entry's scores, by the head that was fitted without its fold

    def monitor(self) -> dict[str, float]:
        return self._fit() if self.step == self.steps else {}

    def train_step(self) -> dict[str, float]:
        self._states += self._distributed.map(self._read, list(chunks(self.entries, STEP))[self.step])
        self.step += 1
        return {}

    @torch.no_grad()
    def _read(self, entries: Sequence[Entry]) -> list[np.ndarray]:
        texts = [self.reward_model.encode(entry.prompt, reply) for entry in entries for reply in entry.replies]
        return list(array(self.reward_model.states(texts, self._settings.piece))) if texts else []

    def _fit(self) -> dict[str, float]:
        entries, states = self.entries, np.array(self._states, float)
        if not np.isfinite(states).all():
            raise RatherError(f"{self._settings.model} gives NaN. Set bfloat16 = false, or name another model.")
        mean, spread, pairs = states.mean(0), states.std(0) + 1e-6, _pairs(entries)
        standard = np.vstack([(states - mean) / spread, 0 * mean])
        gaps = standard[pairs.first] - standard[pairs.second]
        unit = np.sqrt(np.square(gaps).sum(1).mean()) + 1e-9
        gaps, numbers = (gaps / unit).astype(np.float32), _folds(entries)
        folds = numbers[pairs.entries]

        def heads(penalty: float) -> np.ndarray:
            return np.array([_head(gaps, pairs.targets, pairs.weights * (folds != n), penalty) for n in range(FOLDS)])

        def loss(fitted: np.ndarray) -> float:
            return float(_losses((gaps * fitted[folds]).sum(1), pairs.targets) @ pairs.weights / pairs.weights.sum())

        tried = {penalty: heads(penalty) for penalty in PENALTIES}
        penalty = min(tried, key=lambda each: loss(tried[each]))
        rows = np.split(standard[:-1] / unit, np.cumsum([len(entry.replies) for entry in entries])[:-1])
        self.left_out = [own @ tried[penalty][fold] for own, fold in zip(rows, numbers, strict=True)]
        weights = _head(gaps, pairs.targets, pairs.weights, penalty) / spread / unit
        self.reward_model.set_head(weights, -weights @ mean)
        return {"loss": loss(tried[penalty]), "penalty": penalty}

    def state_dict(self) -> State:
        return {"step": self.step, "states": np.array(self._states, np.float32)}

    def load_state_dict(self, state: State) -> None:
        self.step, self._states = state["step"], list(state["states"])


def _folds(entries: Sequence[Entry]) -> np.ndarray:
    """By the opening question, so that none is on both sides, unless there are too few."""
    keys = [zlib.crc32(opening(entry).encode()) for entry in entries]
    order = {key: place for place, key in enumerate(sorted(set(keys)))}
    return np.array([n % FOLDS for n in (map(order.__getitem__, keys) if len(order) >= FOLDS else range(len(keys)))])


def _pairs(entries: Sequence[Entry]) -> Pairs:
    rows, start = list[tuple[int, int, int, float, float]](), 0
    for number, entry in enumerate(entries):
        count, own = len(entry.replies), list[tuple[int, int, float, float]]()
        if entry.label is not None:
            own.append((start, -1, entry.label, 1))
        votes = entry.votes or [entry.ranks] * bool(entry.ranks)
        for ranks, trust in zip(votes, entry.weights or [1] * len(votes), strict=True):
            told = ((i, j) for j in range(count) for i in range(j) if not (entry.best_only and ranks[i] and ranks[j]))
            own += [(start + i, start + j, (1 + np.sign(ranks[j] - ranks[i])) / 2, trust) for i, j in told]
        total = sum(each[3] for each in own) / max(1, count - 1) + 1e-9  # a ranking of k says as much as k − 1 pairs
        rows += [(number, i, j, target, entry.weight * trust / total) for i, j, target, trust in own]
        start += count
    return Pairs(*map(np.array, zip(*rows, strict=True)))


def _losses(gaps: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.asarray(np.logaddexp(0, gaps) - targets * gaps)


@one_blas_thread()
def _head(gaps: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    def objective(head: np.ndarray) -> tuple[float, np.ndarray]:
        found = gaps @ head.astype(np.float32)
        slopes = (weights * (expit(found) - targets)).astype(np.float32)
        return _losses(found, targets) @ weights + penalty * head @ head / 2, slopes @ gaps + penalty * head

    return np.asarray(minimize(objective, np.zeros(gaps.shape[1]), jac=True, method="L-BFGS-B", tol=1e-6).x)
