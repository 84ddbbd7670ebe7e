"""What the methods share: a supervised warm-up, a frozen reference, and a watch on the policy's replies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rather.errors import RatherError
from rather.runs.checkpoints import State
from rather.text.batches import drawn
from rather.text.data.entries import Entry
from rather.text.measures import NO_ANSWER, variety
from rather.text.models import made_trainable, pieces
from rather.text.prompts import Prompt, plain
from rather.text.scorer import Reward, checked
from rather.text.settings import PolicySettings
from rather.text.speaker import Speaker, Turn
from rather.text.team import Optimiser, Team, Trouble, array

BASELINE = 48  # replies of the reference, at the least, by which rewards are scaled and variety is judged
BRAKE = 3  # past its target, the price of KL rises as this power of it
VALUE_SPEED = 30  # the value head starts from zero, so it takes larger steps than the weights below it


@dataclass(frozen=True)
class Sample:
    turn: Turn
    score: float
    # For each token of the reply:
    log_probabilities: np.ndarray
    divergences: np.ndarray  # from the reference
    values: np.ndarray


class Method:
    """Each step is a `look` at the policy as it stands, and then, if all is well, a `learn`."""

    def __init__(self, entries: Sequence[Entry], settings: PolicySettings, team: Team, reward: Reward | None) -> None:
        self._entries, self._settings, self._team, self._reward = entries, settings, team, reward
        self._demonstrations = demonstrations(entries) if settings.warm_up else []
        if settings.warm_up and not self._demonstrations:
            raise RatherError(
                "--warm-up imitates answers, replies that won, and lone replies with no thumb down. This data has "
                "none: see what `rather text convert` reads in it."
            )
        torch.manual_seed(settings.seed)  # for new adapters
        self.speaker = Speaker.load(settings.model, settings, team.device)
        self.speaker.model = model = made_trainable(self.speaker.model, settings, "CAUSAL_LM")
        self._trained = {name: each for name, each in model.named_parameters() if each.requires_grad}
        width = model.get_output_embeddings().weight.shape[1]
        self._value_head = torch.zeros(width + 1, device=team.device, requires_grad=True)
        self._optimiser = Optimiser(team, [*self._trained.values(), self._value_head])
        self._rate = settings.learning_rate or (3e-4 if settings.lora else 3e-5)
        # The reference is the same model with the trained weights as they were.
        self._reference: dict[str, Tensor] = {}
        self._baseline: dict[str, float] = {}
        self._kl_weight, self.step, self.steps = settings.kl, 0, settings.warm_up + settings.steps

    def look(self) -> dict[str, float]:
        settings = self._settings
        if self.step < settings.warm_up:
            if self.step % settings.save_every == 0:
                self.speaker.sample([self._entries[0].prompt], None)  # vouches for the checkpoint
            return {}
        if not self._reference:
            self._freeze_reference()
        if not self._samples_now():
            return {}
        self._samples = self._team.map(self._sampled, self._work(self.step))
        self._kl = kl = float(np.mean([sample.divergences.sum() for sample in self._samples]))
        varied = variety(sample.turn.tokens for sample in self._samples) / self._baseline["variety"]
        if varied < settings.least_variety:
            example = self._samples[0].turn.text
            raise Trouble(
                f"the replies have collapsed to {varied:.0%} of their variety, as in {example!r:.80}. Raise --kl"
            )
        if not kl < settings.max_kl:
            raise Trouble(f"KL has run away to {kl:.0f} nats. Raise --kl, or lower --learning-rate")
        length = float(np.mean([len(sample.turn.tokens) for sample in self._samples]))
        scored = {"reward": float(np.mean([sample.score for sample in self._samples]))} if self._reward else {}
        return scored | {"kl": kl, "variety": varied, "length": length}

    def learn(self) -> dict[str, float]:
        learned = self._imitate() if self.step < self._settings.warm_up else self._improve()
        self.step += 1
        return learned

    def _improve(self) -> dict[str, float]:
        raise NotImplementedError

    def _samples_now(self) -> bool:
        return True

    def _prompts(self, step: int) -> list[Prompt]:
        return [entry.prompt for entry in drawn(self._entries, step, self._settings.batch, self._settings.seed)]

    def _imitate(self) -> dict[str, float]:
        batch = drawn(self._demonstrations, self.step, self._settings.batch, self._settings.seed)
        turns = [self.speaker.turn(entry.prompt, entry.replies[0], self._settings.given_tokens) for entry in batch]
        tokens = sum(len(turn.tokens) for turn in turns)
        losses = (-self._read(part)[0].sum() / tokens for part in pieces(self._team.share(turns), self._settings.piece))
        return {"loss": self._optimiser.descend(losses, self._rate)}

    def _read(self, turns: Sequence[Turn], reference: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """Log-probabilities, values and a mask."""
        with self._team.precision():
            log_probabilities, states, mask = self.speaker.read(turns, self._reference if reference else None)
        # Scaled to unit length, so that one step size suits the head of any model.
        values = torch.nn.functional.normalize(states, dim=-1) @ self._value_head[1:] + self._value_head[0]
        return log_probabilities, VALUE_SPEED * values * mask, mask

    def _work(self, step: int) -> list[tuple[Prompt, int]]:
        """A step's prompts, each with the seed of its reply."""
        prompts = sorted(self._prompts(step), key=lambda prompt: len(plain(prompt)))  # so that pieces are not padding
        seeds = np.random.default_rng([self._settings.seed, step]).integers(2**62, size=len(prompts)).tolist()
        return list(zip(prompts, seeds, strict=True))

    def _scored(self, work: Sequence[tuple[Prompt, int]]) -> list[tuple[Turn, float]]:
        prompts = [prompt for prompt, _ in work]
        with self._team.precision():
            turns = self.speaker.sample(prompts, [seed for _, seed in work])
        scores = checked(self._reward, prompts, [turn.text for turn in turns]) if self._reward else [0.0] * len(turns)
        return list(zip(turns, scores, strict=True))

    @torch.no_grad()
    def _sampled(self, work: Sequence[tuple[Prompt, int]]) -> list[Sample]:
        samples = []
        for part in pieces(self._scored(work), self._settings.piece):
            turns = [turn for turn, _ in part]
            ours, values, _ = self._read(turns)
            rows = array(torch.stack([ours, ours - self._read(turns, reference=True)[0], values], 1))
            samples += [
                Sample(turn, score, *row[:, : len(turn.tokens)]) for (turn, score), row in zip(part, rows, strict=True)
            ]
        return samples

    def _freeze_reference(self) -> None:
        self._reference = {name: each.detach().clone() for name, each in self._trained.items()}
        steps = range(self.step, self.step + math.ceil(BASELINE / self._settings.batch))
        batches = [self._team.map(self._scored, self._work(step)) for step in steps]
        scores = [score for batch in batches for _, score in batch]
        varieties = [variety(turn.tokens for turn, _ in batch) for batch in batches]
        self._baseline = {
            "mean": float(np.mean(scores)),
            "spread": float(np.std(scores)) or 1.0,
            "variety": min(varieties),
        }

    def _outcome(self, sample: Sample) -> float:
        """Its score in the reference's standard deviations, less any penalty."""
        standard = (sample.score - self._baseline["mean"]) / self._baseline["spread"]
        return standard - self._settings.unfinished_penalty * (not sample.turn.finished)

    @property
    def _kl_price(self) -> float:
        """Of a nat in this batch. The weight moves 2% a step, and a policy can collapse in three, so this brakes."""
        return self._kl_weight * max(1, self._kl / (self._settings.kl_target or math.inf)) ** BRAKE

    def _adapt_kl_weight(self) -> dict[str, float]:
        """As in Ziegler et al. (2019)."""
        if target := self._settings.kl_target:
            self._kl_weight *= 1 + 0.1 * float(np.clip(self._kl / target - 1, -0.2, 0.2))
        return {"kl weight": self._kl_weight}

    def state(self) -> State:
        return {
            "step": self.step,
            "optimiser": self._optimiser.state(),
            "reference": {name: array(each) for name, each in self._reference.items()},
            "baseline": self._baseline,
            "kl_weight": self._kl_weight,
        }

    def restore(self, state: State) -> None:
        self.step, self._baseline, self._kl_weight = state["step"], state["baseline"], state["kl_weight"]
        self._reference = {name: torch.tensor(x, device=self._team.device) for name, x in state["reference"].items()}
        self._optimiser.restore(state["optimiser"])


def demonstrations(entries: Sequence[Entry]) -> list[Entry]:
    """What supervised fine-tuning imitates, with one reply each."""
    disliked = {(plain(entry.prompt), entry.replies[0]) for entry in entries if entry.label is False}
    bests = ((entry.prompt, _best(entry)) for entry in entries)
    return [Entry(prompt, [best]) for prompt, best in bests if best and (plain(prompt), best) not in disliked]


def _best(entry: Entry) -> str | None:
    """Of several replies with no winner, any may be bad."""
    if any(entry.ranks):
        return entry.replies[entry.ranks.index(0)]
    if entry.replies:
        return entry.replies[0] if len(entry.replies) == 1 else None
    return None if entry.answers is None else next(iter(entry.answers), NO_ANSWER)
