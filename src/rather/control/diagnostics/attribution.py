"""What the reward has learned: which inputs matter, and in which direction.

It asks the model only for rewards, so any net will do. An input is set to each of several values in a few rated steps.
How far that moves the reward is its importance, and the mean over the steps is its partial dependence (Friedman 2001).
Only what the members share counts, so the accidents of one net's training are left out.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rather.control.data.segments import Segment
from rather.control.diagnostics.probing import Input, Probe
from rather.control.rewards.base import SegmentTrainer, StepReward, steps_of
from rather.feedback.predictions import Prediction

SHOWN = 8  # inputs at most
CLIPS, PICTURED_CLIPS = 256, 16  # read at most
ROWS, PICTURED_ROWS = 16, 8  # steps in which an input is altered
LEVELS = 9  # at which a number is tried
VALUES = 12  # of a choice: the commonest
NEGLIGIBLE = 0.1  # of the importance of all inputs together
CHANCE = 3  # a fit to n answers leans on an idle input by up to about this over the root of n, on that scale
ONE_WAY = 0.3  # of an input's effect, which must be the same in every step for it to have a direction
TURN = 0.15  # of a curve's height, which it must fall on both sides to have a peak
ALIKE = 0.5  # the correlation from which a member's curve agrees with the others'
SURE = 1.64  # standard errors above chance, for held-out answers


class Effect(NamedTuple):
    """What altering one input does."""

    changes: np.ndarray  # [members, ...]: in the reward, scaled so that their mean square is its variance
    steady: float  # the part of that variance which the curves account for
    at: Sequence[Any] = ()  # numbers in the environment's units, or the names of values
    curves: np.ndarray | None = None  # [members, len(at)]
    of: str = "value"  # or "change", if the curves are of what moving to a value earns


def attribution(reward: SegmentTrainer, held_out: Sequence[Prediction]) -> dict[str, Any] | None:
    """Of the last fit, for the dashboard. Rewards are in standard deviations over the rated steps."""
    model, ids = reward.model, list(reward.outputs)
    if not (ids and model.informed):
        return None
    clips, rows = (PICTURED_CLIPS, PICTURED_ROWS) if model.pictured else (CLIPS, ROWS)
    rng = np.random.default_rng(0)  # never the run's, whose results would then depend on being watched
    segments = [reward.segments[ids[n]] for n in rng.permutation(len(ids))[:clips]]
    probe = Probe(model, segments, rng)
    entries = [_entry(each, _effect(probe, each, rows)) for each in _screened(probe, rows)]
    whole = np.linalg.norm([each["importance"] for each in entries])
    answers = max(len(ids) / 2, sum(each.weight for each in held_out))  # a lone net holds none out
    least = whole * max(NEGLIGIBLE, CHANCE / answers**0.5)
    return {
        "inputs": sorted((each for each in entries if each["importance"] > least), key=lambda e: -e["importance"]),
        "total": len(probe.inputs),
        "members": model.members,
        "ending": _ending(model, [each for each in segments if each.terminated]),
        "beats_chance": _beats_chance(held_out),
    }


def _screened(probe: Probe, rows: int) -> list[Input]:
    """Group testing: shuffles groups of inputs, and halves those that matter most. The cost is logarithmic."""
    varies = np.ptp(probe.table, axis=0) > 0
    inputs = [each for each in probe.inputs if varies[each.columns.start : each.columns.stop].any()]
    groups, own, others = [inputs], probe.table[: 2 * rows], probe.table[::-1][: 2 * rows]
    while any(len(group) > 1 for group in groups):
        groups = [half for group in groups for half in (group[: len(group) // 2], group[len(group) // 2 :]) if half]
        if len(groups) > SHOWN:
            shuffled = np.zeros((1 + len(groups), 1, len(varies)), bool)
            for mask, group in zip(shuffled[1:, 0], groups, strict=True):
                mask[[column for each in group for column in (*each.columns, *each.after)]] = True
            plain, *altered = probe.rewards(np.where(shuffled, others, own)).swapaxes(0, 1)
            groups = [groups[n] for n in np.argsort([-_shared(each - plain) for each in altered])[:SHOWN]]
    return [each for group in groups for each in group]


def _effect(probe: Probe, input: Input, rows: int) -> Effect:
    if input.kind == "number":
        return _of_number(probe, input, rows)
    if input.kind == "choice":
        return _of_choice(probe, input, rows)
    tried, columns = np.tile(probe.table[:rows], (LEVELS, 1, 1)), [*input.columns, *input.after]
    tried[..., columns] = probe.table[-LEVELS:, None, columns]
    rewards = probe.rewards(tried)
    return Effect(rewards - rewards.mean(1, keepdims=True), 0)


def _of_number(probe: Probe, input: Input, rows: int) -> Effect:
    """An observed one is tried falling and rising too, as fast as it does over a typical clip."""
    (column,), seen = input.columns, probe.table[:, input.columns.start]
    levels = np.unique(np.quantile(seen, np.linspace(0.01, 0.99, LEVELS), method="nearest"))
    shares = np.bincount(np.abs(seen[:, None] - levels).argmin(1), minlength=len(levels)) / len(seen)
    pace = float(np.sqrt(np.square(probe.drifts[:, column]).mean())) if input.after else 0
    moves = np.array([[-pace], [pace]] if pace else [[0]]) / 2
    tried = np.tile(probe.table[:rows], (len(levels), len(moves), 1, 1))
    for columns, sign in ((input.columns, -1), (input.after, 1)):
        tried[..., columns] = (levels[:, None, None] + sign * moves)[..., None]
    rewards = probe.rewards(tried)  # [members, levels, moves, rows]
    rewards = rewards - np.average(rewards.mean(2), 1, shares)[:, None, None]
    changes = rewards * np.sqrt(shares * len(shares))[:, None, None]
    at = (input.centre + input.radius * levels.astype(float)).tolist()
    by_value, by_change = _shared(changes.mean((2, 3))), _shared(_rise(changes))
    if by_value >= by_change:
        return Effect(changes, by_value + by_change, at, rewards.mean((2, 3)))
    slopes = _rise(rewards) / pace  # whose integral is the potential that the reward implies
    earned = np.cumsum((slopes[:, 1:] + slopes[:, :-1]) / 2 * np.diff(levels), axis=1)
    return Effect(changes, by_value + by_change, at, np.pad(earned, [(0, 0), (1, 0)]), "change")


def _rise(rewards: np.ndarray) -> np.ndarray:
    """What rising earns over standing still: [members, levels]."""
    return np.asarray((rewards[:, :, -1] - rewards[:, :, 0]).mean(-1) / 2)


def _of_choice(probe: Probe, input: Input, rows: int) -> Effect:
    """An observed one is what a step arrives at, and also what it starts from if it left that as it was."""
    counts = probe.table[:, input.after or input.columns].sum(0)
    values = np.sort(np.argsort(-counts, kind="stable")[: min(VALUES, np.count_nonzero(counts))])
    shares, one_hot = counts[values] / counts[values].sum(), values[:, None, None] == np.arange(len(counts))
    tried = np.tile(probe.table[:rows], (len(values), 1, 1))
    before, after = tried[..., input.columns], tried[..., input.after or input.columns]
    tried[..., input.columns] = np.where((before == after).all(-1, keepdims=True), one_hot, before)
    tried[..., input.after or input.columns] = one_hot
    rewards = probe.rewards(tried)  # [members, values, rows]
    rewards = rewards - np.average(rewards, 1, shares)[:, None]
    changes = rewards * np.sqrt(shares * len(shares))[:, None]
    return Effect(changes, _shared(changes.mean(2)), [input.values[n] for n in values], rewards.mean(2))


def _entry(input: Input, effect: Effect) -> dict[str, Any]:
    variance, curves = _shared(effect.changes), effect.curves
    entry = {"name": input.name, "kind": input.kind, "importance": round(variance**0.5, 3), "direction": None}
    if curves is None or effect.steady <= ONE_WAY * variance or len(effect.at) < 2:
        return entry | {"agreeing": _agreeing(effect.changes)}
    curves = curves - curves.mean(1, keepdims=True) if effect.of == "change" else curves
    mean, spread = (part(curves, axis=0, dtype=float) for part in (np.mean, np.std))
    direction, place = _direction(mean) if input.kind == "number" else ("best", int(mean.argmax()))
    points = list(zip(effect.at, mean.round(3).tolist(), spread.round(3).tolist(), strict=True))
    agreeing = _agreeing(curves - curves.mean(1, keepdims=True))
    return entry | {
        "direction": direction,
        "of": effect.of,
        "at": effect.at[place],
        "curve": points,
        "agreeing": agreeing,
    }


def _direction(curve: np.ndarray) -> tuple[str, int]:
    """A word for its shape, and the place that the word is about."""
    top, bottom, ends, turn = int(curve.argmax()), int(curve.argmin()), curve[[0, -1]], TURN * np.ptp(curve)
    peak, trough = curve[top] - ends.max(), ends.min() - curve[bottom]
    if max(peak, trough) > turn:
        return ("best", top) if peak >= trough else ("worst", bottom)
    return "higher" if top > bottom else "lower", top


def _ending(model: StepReward, ended: Sequence[Segment]) -> dict[str, Any] | None:
    """What a step is worth once the episode has ended. What the ending itself earns is spread over a clip."""
    if not ended:
        return None
    before, actions, after, ends = steps_of([each.single_step(each.steps - 1) for each in ended])
    bonus = model.outputs(before, actions, after, ends) - model.outputs(before, actions, after, ~ends)
    lengths = np.array([each.steps + each.padding for each in ended])
    worths = model.normalised(model.absorbing_outputs() + bonus / lengths)  # [members, endings]
    worth, (low, high) = float(worths.mean()), np.quantile(worths.mean(0), [0.05, 0.95]).tolist()
    return {"worth": worth, "low": low, "high": high, "agreeing": int((worths.mean(1) * worth > 0).sum())}


def _shared(changes: np.ndarray) -> float:
    """The mean square of what the members have in common: the mean product of two different ones."""
    members, own = len(changes), float(np.square(changes).mean())
    return max(0, (members * float(np.square(changes.mean(0)).mean()) - own) / (members - 1)) if members > 1 else own


def _agreeing(changes: np.ndarray) -> int:
    """How many members say much what the rest do."""
    own = changes.reshape(len(changes), -1)
    rest = own.sum(0) - own
    return int(((own * rest).sum(1) > ALIKE * np.linalg.norm(own, axis=1) * np.linalg.norm(rest, axis=1)).sum())


def _beats_chance(held_out: Sequence[Prediction]) -> bool | None:
    """Members that fit the same random answers agree with each other. Only held-out answers can tell."""
    lead = sum(each.weight if each.chance > 0.5 else -each.weight for each in held_out)
    return bool(lead > SURE * sum(each.weight for each in held_out) ** 0.5) if held_out else None
