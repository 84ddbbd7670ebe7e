"""What the methods share: a supervised warm-up, a frozen reference, and a watch on the policy's replies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rather.errors import RatherError
from rather.runs.checkpoints import State
from rather.text.batches import batch_at, chunks
from rather.text.data.entries import Entry
from rather.text.distributed import Distributed, Optimiser, TrainingDiverged, array
from rather.text.measures import NO_ANSWER, variety
from rather.text.models import made_trainable
from rather.text.policy import Completion, LanguagePolicy
from rather.text.prompts import Prompt, plain
from rather.text.reward_model import Reward, checked_scores
from rather.text.settings import PolicySettings

BASELINE = 48  # replies of the reference, at the least, by which rewards are scaled and variety is judged
BRAKE = 3  # past its target, the price of KL rises as this power of it
VALUE_SPEED = 30  # the value head starts from zero, so it takes larger steps than the weights below it


@dataclass(frozen=True)
class Rollout:
    """A sampled completion, with its score and what a policy gradient needs."""

    completion: Completion
    score: float
    # For each token of the reply:
    log_probabilities: np.ndarray
    divergences: np.ndarray  # from the reference
    values: np.ndarray


class PolicyTrainer:
    """What PPO, RLOO and DPO share. Each step, `monitor` samples the policy, then `train_step` updates it."""

    def __init__(
        self, entries: Sequence[Entry], settings: PolicySettings, distributed: Distributed, reward: Reward | None
    ) -> None:
        self._entries, self._settings, self._distributed, self._reward = entries, settings, distributed, reward
        self._demonstrations = demonstrations(entries) if settings.warm_up else []
        if settings.warm_up and not self._demonstrations:
            raise RatherError(
                "--warm-up imitates answers, replies that won, and lone replies with no thumb down. This data has "
                "none: see what `rather text convert` reads in it."
            )
        torch.manual_seed(settings.seed)  # for new adapters
        self.policy = LanguagePolicy.load(settings.model, settings, distributed.device)
        self.policy.model = model = made_trainable(self.policy.model, settings, "CAUSAL_LM")
        self._trained = {name: each for name, each in model.named_parameters() if each.requires_grad}
        width = model.get_output_embeddings().weight.shape[1]
        self._value_head = torch.zeros(width + 1, device=distributed.device, requires_grad=True)
        self._optimiser = Optimiser(distributed, [*self._trained.values(), self._value_head])
        self._rate = settings.learning_rate or (3e-4 if settings.lora else 3e-5)
        # The reference is the same model with the trained weights as they were.
        self._reference: dict[str, Tensor] = {}
        self._baseline: dict[str, float] = {}
        self._kl_weight, self.step, self.steps = settings.kl, 0, settings.warm_up + settings.steps

    def monitor(self) -> dict[str, float]:
        settings = self._settings
        if self.step < settings.warm_up:
            if self.step % settings.save_every == 0:
                self.policy.sample([self._entries[0].prompt], None)  # vouches for the checkpoint
            return {}
        if not self._reference:
            self._freeze_reference()
        if not self._samples_now():
            return {}
        self._rollouts = self._distributed.map(self._roll_out, self._work(self.step))
        self._kl = kl = float(np.mean([rollout.divergences.sum() for rollout in self._rollouts]))
        varied = variety(rollout.completion.tokens for rollout in self._rollouts) / self._baseline["variety"]
        if varied < settings.least_variety:
            example = self._rollouts[0].completion.text
            raise TrainingDiverged(
                f"the replies have collapsed to {varied:.0%} of their variety, as in {example!r:.80}. Raise --kl"
            )
        if not kl < settings.max_kl:
            raise TrainingDiverged(f"KL has run away to {kl:.0f} nats. Raise --kl, or lower --learning-rate")
        length = float(np.mean([len(rollout.completion.tokens) for rollout in self._rollouts]))
        scored = {"reward": float(np.mean([rollout.score for rollout in self._rollouts]))} if self._reward else {}
        return scored | {"kl": kl, "variety": varied, "length": length}

    def train_step(self) -> dict[str, float]:
        learned = self._sft_step() if self.step < self._settings.warm_up else self._policy_step()
        self.step += 1
        return learned

    def _policy_step(self) -> dict[str, float]:
        raise NotImplementedError

    def _samples_now(self) -> bool:
        return True

    def _prompts(self, step: int) -> list[Prompt]:
        return [entry.prompt for entry in batch_at(self._entries, step, self._settings.batch, self._settings.seed)]

    def _sft_step(self) -> dict[str, float]:
        batch = batch_at(self._demonstrations, self.step, self._settings.batch, self._settings.seed)
        completions = [
            self.policy.completion(entry.prompt, entry.replies[0], self._settings.given_tokens) for entry in batch
        ]
        tokens = sum(len(completion.tokens) for completion in completions)
        losses = (
            -self._forward(part)[0].sum() / tokens
            for part in chunks(self._distributed.shard(completions), self._settings.piece)
        )
        return {"loss": self._optimiser.step(losses, self._rate)}

    def _forward(self, completions: Sequence[Completion], reference: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """Log-probabilities, values and a mask."""
        with self._distributed.precision():
            log_probabilities, states, mask = self.policy.forward(completions, self._reference if reference else None)
        # Scaled to unit length, so that one step size suits the head of any model.
        values = torch.nn.functional.normalize(states, dim=-1) @ self._value_head[1:] + self._value_head[0]
        return log_probabilities, VALUE_SPEED * values * mask, mask

    def _work(self, step: int) -> list[tuple[Prompt, int]]:
        """A step's prompts, each with the seed of its reply."""
        prompts = sorted(self._prompts(step), key=lambda prompt: len(plain(prompt)))  # so that pieces are not padding
        seeds = np.random.default_rng([self._settings.seed, step]).integers(2**62, size=len(prompts)).tolist()
        return list(zip(prompts, seeds, strict=True))

    def _scored(self, work: Sequence[tuple[Prompt, int]]) -> list[tuple[Completion, float]]:
        prompts = [prompt for prompt, _ in work]
        with self._distributed.precision():
            completions = self.policy.sample(prompts, [seed for _, seed in work])
        replies = [completion.text for completion in completions]
        scores = checked_scores(self._reward, prompts, replies) if self._reward else [0.0] * len(replies)
        return list(zip(completions, scores, strict=True))

    @torch.no_grad()
    def _roll_out(self, work: Sequence[tuple[Prompt, int]]) -> list[Rollout]:
        rollouts = []
        for part in chunks(self._scored(work), self._settings.piece):
            completions = [completion for completion, _ in part]
            ours, values, _ = self._forward(completions)
            rows = array(torch.stack([ours, ours - self._forward(completions, reference=True)[0], values], 1))
            rollouts += [
                Rollout(completion, score, *row[:, : len(completion.tokens)])
                for (completion, score), row in zip(part, rows, strict=True)
            ]
        return rollouts

    def _freeze_reference(self) -> None:
        self._reference = {name: each.detach().clone() for name, each in self._trained.items()}
        steps = range(self.step, self.step + math.ceil(BASELINE / self._settings.batch))
        batches = [self._distributed.map(self._scored, self._work(step)) for step in steps]
        scores = [score for batch in batches for _, score in batch]
        varieties = [variety(completion.tokens for completion, _ in batch) for batch in batches]
        self._baseline = {
            "mean": float(np.mean(scores)),
            "spread": float(np.std(scores)) or 1.0,
            "variety": min(varieties),
        }

    def _normalised_reward(self, rollout: Rollout) -> float:
        """Its score in the reference's standard deviations, less any penalty."""
        standard = (rollout.score - self._baseline["mean"]) / self._baseline["spread"]
        return standard - self._settings.unfinished_penalty * (not rollout.completion.finished)

    @property
    def _kl_coefficient(self) -> float:
        """Of a nat in this batch. The weight moves 2% a step, and a policy can collapse in three, so this brakes."""
        return self._kl_weight * max(1, self._kl / (self._settings.kl_target or math.inf)) ** BRAKE

    def _adapt_kl_weight(self) -> dict[str, float]:
        """As in Ziegler et al. (2019)."""
        if target := self._settings.kl_target:
            self._kl_weight *= 1 + 0.1 * float(np.clip(self._kl / target - 1, -0.2, 0.2))
        return {"kl weight": self._kl_weight}

    def state_dict(self) -> State:
        return {
            "step": self.step,
            "optimiser": self._optimiser.state_dict(),
            "reference": {name: array(each) for name, each in self._reference.items()},
            "baseline": self._baseline,
            "kl_weight": self._kl_weight,
        }

    def load_state_dict(self, state: State) -> None:
        self.step, self._baseline, self._kl_weight = state["step"], state["baseline"], state["kl_weight"]
        self._reference = {
            name: torch.tensor(x, device=self._distributed.device) for name, x in state["reference"].items()
        }
        self._optimiser.load_state_dict(state["optimiser"])


def demonstrations(entries: Sequence[Entry]) -> list[Entry]:
    """What supervised fine-tuning imitates, with one reply each."""
    disliked = {(plain(entry.prompt), entry.replies[0]) for entry in entries if entry.label is False}
    bests = ((entry.prompt, _best(entry)) for entry in entries)
    return [Entry(prompt, [best]) for prompt, best in bests if best and (plain(prompt), best) not in disliked]


def _best(entry: Entry) -> str | None:
    """Of several replies with no winner, or none by a rater who is trusted, any may be bad."""
    if any(entry.ranks):
        best, worst = entry.ranks.index(0), entry.ranks.index(max(entry.ranks))
        return entry.replies[best] if entry.margin(best, worst) > 0.5 else None
    if entry.replies:
        return entry.replies[0] if len(entry.replies) == 1 else None
    return None if entry.answers is None else next(iter(entry.answers), NO_ANSWER)
