"""Fine-tunes on the best of n (rejection sampling), and on what people have written."""

import hashlib
import warnings
from collections.abc import Sequence

import numpy as np

from rather.runs.checkpoints import State
from rather.text.batches import chunks
from rather.text.data.entries import Entry
from rather.text.distributed import Distributed, Optimiser
from rather.text.measures import variety
from rather.text.policy import Completion
from rather.text.settings import TeachingSettings
from rather.text.teaching.adapted import AdaptedPolicy
from rather.text.teaching.pool import ORIGINAL, STEERED, Group, ReplyPool
from rather.text.teaching.reward import TokenReward

UPDATES, BATCH, PIECE = 2, 6, 3  # in a step; replies in one of those, and in a pass
CAUTION = 0.5  # standard deviations of the members, by which a reply's lead is marked down
CUT, DRIFT = 1.0, 0.5  # what a reply must gain to be stopped early, and to be the taught model's own
LEAST_VARIETY = 0.88  # of a reply's bigrams, below which it is repeating itself
CATCH_UP = 16  # updates after starting again
WRITTEN_TOKENS = 1024


class BestOfN:
    """A step samples one batch into the pool, and imitates the best replies of the better half of its prompts."""

    needs_reward = True

    def __init__(
        self,
        model: AdaptedPolicy,
        pool: ReplyPool,
        reward: TokenReward,
        settings: TeachingSettings,
        device: Distributed,
    ) -> None:
        self._model, self._pool, self._reward, self._settings, self._device = model, pool, reward, settings, device
        self._optimiser = Optimiser(device, model.policy.model.parameters())
        self.steps, self.loss = 0, 0.0
        self.distrusted: list[str] = []  # raters whose own replies are not imitated

    def improve(self, end: int) -> None:
        self._pool.grow(self.steps)
        self._train(UPDATES)
        self.steps, self._model.kept = self.steps + 1, None

    def relabel(self) -> None:
        """A reply that was written and then taken back must not stay in the weights."""
        if not self._model.written <= set(map(_digest, self._reward.written)):
            self._model.reset()
            self._optimiser = Optimiser(self._device, self._optimiser.parameters)
            self._pool.groups.clear()  # which the model that had learned it replied to
            self._train(CATCH_UP * self._reward.informed)

    def _train(self, updates: int) -> None:
        policy, rng = self._model.policy, np.random.default_rng([self._settings.seed, self.steps, 1])
        while updates and not self._pool.groups:
            self._pool.grow(self.steps)
        original = self._reward.of_texts(self._pool.texts(ORIGINAL) or self._pool.texts() or [""]).mean(1)
        ranked = sorted(
            filter(None, (self._best(each, original) for each in self._pool.groups)), key=lambda each: -each[0]
        )
        bests = [reply for _, reply in ranked[: -(-len(ranked) // 2)]]
        written = [entry for entry in self._reward.written if entry.raters[0] not in self.distrusted]
        for _ in range(updates):
            own = [written[n] for n in rng.permutation(len(written))[: BATCH // 2]]
            self._model.written |= set(map(_digest, own))
            with warnings.catch_warnings(action="ignore"):  # that a long one is cut
                batch = [policy.completion(entry.prompt, entry.replies[0], WRITTEN_TOKENS) for entry in own]
            batch += [bests[n] for n in rng.permutation(len(bests))[: BATCH - len(batch)]]
            if batch:
                self._imitate(sorted(batch, key=lambda each: len(each.context) + len(each.tokens)))

    def _imitate(self, batch: Sequence[Completion]) -> None:
        tokens = sum(len(reply.tokens) for reply in batch)
        losses = (-self._model.policy.forward(part)[0].sum() / tokens for part in chunks(batch, PIECE))
        self.loss = self._optimiser.step(losses, self._settings.learning_rate)

    def _best(self, group: Group, original: np.ndarray) -> tuple[float, Completion] | None:
        """With its worth. Each reply may also stop at an earlier sentence.

        A lead over the `original` model counts only up to `reach`. Past that a reply gains nothing by overdoing a
        style, and one that the original wrote wins, which keeps the taught model near to it.

        A reply shorter than all that were rated is passed over. There the reward only extrapolates, and would have
        the model stop at "Sure!".
        """
        options = [
            (each, CUT * (each is not reply) + DRIFT * (origin not in (ORIGINAL, STEERED)))
            for reply, origin in zip(group.replies, group.origins, strict=True)
            if variety([reply.tokens]) >= LEAST_VARIETY and reply.text not in self._reward.disliked
            for each in (reply, *self._model.policy.stopped_early(reply))
            if len(each.text) >= self._reward.shortest
        ]
        if not options:
            return None
        leads = self._reward.of_texts([reply.text for reply, _ in options]) - original[:, None]
        worths = np.minimum(leads.mean(0) - CAUTION * leads.std(0), self._settings.reach) - [
            cost for _, cost in options
        ]
        return float(worths.max()), options[int(worths.argmax())][0]

    def state_dict(self) -> State:
        return {"steps": self.steps, "optimiser": self._optimiser.state_dict(), "written": sorted(self._model.written)}

    def load_state_dict(self, state: State) -> None:
        self.steps, self._model.written = state["steps"], set(state["written"])
        self._optimiser.load_state_dict(state["optimiser"])


def _digest(entry: Entry) -> str:
    return hashlib.sha256(entry.replies[0].encode()).hexdigest()[:16]
