"""Compares a policy with its reference, on the same prompts and under a judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rather.text.accuracy import interval
from rather.text.data.entries import Entry
from rather.text.measures import exact_and_f1, refuses, variety
from rather.text.policy import Completion, LanguagePolicy
from rather.text.reward_model import Reward, checked_scores


@dataclass(frozen=True)
class Comparison:
    """What was measured of a policy and of its reference."""

    prompts: int
    kl: float  # nats a reply
    wins: dict[str, list[float]]  # the policy's share of them, and its interval
    sides: dict[str, dict[str, float]]  # measures of the reference, and of the policy
    replies: dict[str, list[str]]


def compare(
    policy: LanguagePolicy, reference: LanguagePolicy, entries: Sequence[Entry], judge: Reward | None, seed: int
) -> Comparison:
    prompts, rng = [entry.prompt for entry in entries], np.random.default_rng(seed)
    policies = {"reference": reference, "policy": policy}
    completions = {
        name: each.sample(prompts, rng.integers(2**62, size=len(prompts)).tolist()) for name, each in policies.items()
    }
    replies = {name: [completion.text for completion in each] for name, each in completions.items()}
    sides = {name: _style(completions[name]) | _knowledge(each, entries) for name, each in policies.items()}
    wins = {}
    if judge:
        words = [min(len(each.split()) for each in pair) for pair in zip(*replies.values(), strict=True)]
        cut = {name: list(map(_first_words, side, words)) for name, side in replies.items()}
        for title, texts in (("at matched length", cut), ("as they are", replies)):
            scores = {name: np.array(checked_scores(judge, prompts, side)) for name, side in texts.items()}
            share = float(np.mean(1 + np.sign((scores["policy"] - scores["reference"]).round(5))) / 2)
            wins[title] = [share, *interval(share, len(prompts))]
        for name, each in scores.items():
            sides[name] |= {"judge's mean": float(each.mean()), "judged above 0": float((each > 0).mean())}
    kl = policy.likelihoods(completions["policy"]) - reference.likelihoods(completions["policy"])
    return Comparison(len(prompts), float(kl.mean()), wins, sides, replies)


def _first_words(reply: str, count: int) -> str:
    """With the space that they had."""
    return "".join(re.findall(r"\s*\S+", reply)[:count])


def _style(completions: Sequence[Completion]) -> dict[str, float]:
    words = [completion.text.lower().split() for completion in completions]
    return {
        "distinct bigrams": variety(words),
        "words": float(np.mean(list(map(len, words)))),
        "finished": float(np.mean([completion.finished for completion in completions])),
        "refusals": float(np.mean([refuses(completion.text) for completion in completions])),
    }


def _knowledge(policy: LanguagePolicy, entries: Sequence[Entry]) -> dict[str, float]:
    """Of the likeliest replies, where the answers are known."""
    known = [entry for entry in entries if entry.answers is not None]
    completions = policy.sample([entry.prompt for entry in known], None)
    marks = [
        exact_and_f1(completion.text, entry.answers or []) for completion, entry in zip(completions, known, strict=True)
    ]
    return dict(zip(("exact match", "F1"), np.mean(marks, axis=0).tolist(), strict=True)) if marks else {}
