"""The terms that a reward might be made of, and how likely each is before any answer."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.rewards.base import batches, steps_of
from rather.control.rewards.sparse.basis import Basis
from rather.control.rewards.sparse.terms import LONGEST, Curve, Inputs, Quantity, Terms, measure, with_indices
from rather.normalisation import RunningMeanStd

# Terms of one form: how many of them a reward is expected to have, the size of their weights, and the terms.
Family: TypeAlias = tuple[float, float, list[Terms]]

SAMPLE = 2000  # rated steps, by which curves are placed
# Curves are placed by quantiles, since a few wild steps would drag a mean and a spread away from all the others.
KNOTS = 0.15, 0.3, 0.5, 0.7, 0.85
PEAKS = 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95
SHARES = 0.25, 0.5, 0.75  # of the whole range, for a best level that lies where the agent has seldom been
BULK = 0.16, 0.84  # a standard deviation each way, if it is normal
PEAK_WIDTH, NEAR = 0.7, 0.2  # in those
# Rated segments, from which elaborate terms have half of their chance. With few, an agent would exploit the wrong ones.
ELABORATE = 200
MOST_COLUMNS, MOST_PAIRS = 256, 400  # that a family draws on, beyond plain values
OUTSIZED = 3  # times the usual weight
# The chances and sizes of three more weights: for any ending, for the absorbing state, and the origin of ratings.
CONSTANTS = np.array([[0.5, 0.5, 1], [OUTSIZED, 1.5, OUTSIZED]])
PAIRED = 128  # columns among which pairs are sought


class Prior:
    """For each term of `basis`, which suits the rated segments, `weights` has its chance to matter and its size."""

    def __init__(self, spaces: Spaces, segments: Sequence[Segment]) -> None:
        layout, actions = spaces.observation, spaces.action.width
        ranks = np.zeros(layout.width, np.float32)
        for group in layout.choices:
            if (count := group.stop - group.start) > 2:  # or its index is one of its columns
                ranks[group] = np.arange(count)
        width, columns = layout.width + int((ranks == 1).sum()), 2 * layout.width + actions
        seen, done = RunningMeanStd((width,)), RunningMeanStd((actions,))
        rows, every = [], -(-sum(each.steps for each in segments) // SAMPLE)
        for some in batches(segments):
            seen.update(with_indices(np.concatenate([each.observations for each in some]), ranks))
            done.update(np.concatenate([each.actions for each in some]))
            rows.append([each[::every].copy() for each in steps_of(some)[:3]])
        mean, spread = (
            np.r_[getattr(seen, name), getattr(done, name), getattr(seen, name)] for name in ("mean", "spread")
        )
        inputs = Inputs(
            mean.astype(np.float32),
            spread.astype(np.float32),
            width,
            ranks,
            np.arange(columns),
            np.zeros(columns, np.float32),
        )
        self._inputs, self.sample = inputs, inputs(*map(np.concatenate, zip(*rows, strict=True)))
        self._continuous = np.isin(np.arange(width), [*layout.continuous, *range(layout.width, width)])
        self._seen, self._done = np.flatnonzero(seen.varies), width + np.flatnonzero(done.varies)
        self._numbers = _thinned(self._seen[self._continuous[self._seen]], MOST_COLUMNS)
        self._forces = _thinned(
            np.intersect1d(self._done, width + np.array(spaces.action.continuous, int)), MOST_COLUMNS
        )

        share = len(segments) / (len(segments) + ELABORATE)
        elaborate, progress = (
            [(share * n, size, parts) for n, size, parts in each] for each in (self._of_steps(), self._of_progress())
        )
        sets = self._plain() + elaborate, progress, self._of_endings()
        families = [(expected, size, sum(map(len, parts))) for each in sets for expected, size, parts in each]
        self.basis = Basis(inputs, *(Terms.joined([part for *_, parts in each for part in parts]) for each in sets))
        self.weights = np.hstack([np.tile([[expected / max(n, 1)], [size]], n) for expected, size, n in families])

    def _plain(self) -> list[Family]:
        """More or less of a number, and effort."""
        return [(1.5, 1, [self._values(self._seen, knot=0.5)]), (0.6, 1, [self._values([self._inputs.effort])])]

    def _of_steps(self) -> list[Family]:
        """A level to hold a number at, a place to be near, motion, and particular actions."""
        numbers, inputs, norms, distances = self._numbers, self._inputs, self._norms(), self._distances()
        products = _thinned(_pairs(_thinned(self._seen, PAIRED)), MOST_PAIRS)
        responses = np.stack(np.meshgrid(self._seen + inputs.before, _thinned(self._done, PAIRED)), -1).reshape(-1, 2)
        return [
            (0.7, 1, [self._values(numbers, Curve.VEE)]),
            (0.4, 1, [self._values(numbers, Curve.SQUARE)]),
            (0.5, 1, [self._values(numbers, Curve.VEE, knot) for knot in KNOTS]),
            (0.3, 1, [self._across(numbers, share) for share in SHARES]),
            (0.2, 1, [self._values(numbers, Curve.BUMP, peak, PEAK_WIDTH) for peak in PEAKS]),
            (0.4, 1, [self._terms(*each) for each in norms]),
            (0.2, 1, [self._terms(*each, Curve.LOG, width=NEAR) for each in norms]),
            (0.3, 1, [self._terms(*each) for each in distances]),
            (0.2, 1, [self._terms(*each, Curve.LOG, width=NEAR) for each in distances]),
            (0.3, 1, [self._terms(Quantity.PRODUCT, products)]),
            (0.3, 1, [self._terms(Quantity.PRODUCT, _thinned(responses, 2 * MOST_PAIRS))]),
            (0.2, 1, [self._terms(Quantity.GAP, np.stack([numbers, numbers + inputs.before], -1))]),
            (0.1, 1, [self._values(self._done)]),
            (0.3, 1, [self._values(self._forces, Curve.SQUARE)]),
            (0.05, 1, [self._values([inputs.jolt])]),
        ]

    def _of_progress(self) -> list[Family]:
        return [
            (0.2, 1, [self._values(self._seen, knot=0.5)]),
            (0.3, 1, [self._values(self._numbers, Curve.VEE)]),
            (0.2, 1, [self._terms(*each) for each in self._norms()]),
            (0.1, 1, [self._terms(*each) for each in self._distances()]),
        ]

    def _of_endings(self) -> list[Family]:
        inputs, numbers = self._inputs, self._numbers
        return [
            (0.6, OUTSIZED, [self._values([inputs.jolt], curve) for curve in (Curve.LINE, Curve.BUMP)]),
            (0.2, 1, [self._values(self._seen, knot=0.5)]),
            (0.2, 1, [self._values(numbers, Curve.VEE)]),
            (
                0.1,
                1,
                [self._terms(Quantity.GAP, np.stack([numbers, numbers + inputs.before], -1), Curve.LOG, width=NEAR)],
            ),
        ]

    def _points(self, size: int) -> np.ndarray:
        """The columns at which that many numbers begin, one of which varies."""
        starts = np.arange(self._inputs.width - size + 1)
        columns = starts[:, None] + np.arange(size)
        return np.asarray(starts[self._continuous[columns].all(1) & np.isin(columns, self._numbers).any(1)])

    def _norms(self) -> list[tuple[Quantity, np.ndarray]]:
        points = {Quantity(size): self._points(size) for size in range(2, LONGEST + 1)}
        return [(size, np.stack([each, 0 * each + self._inputs.origin], -1)) for size, each in points.items()]

    def _distances(self) -> list[tuple[Quantity, np.ndarray]]:
        """Between the points that come nearest each other for how far they roam, as a hand and its target do."""
        mean, variance, found = self.sample.mean(1), self.sample.var(1) + 1e-12, []
        for size in range(1, LONGEST + 1):
            pairs = _pairs(_thinned(self._points(size), PAIRED))
            pairs = pairs[pairs[:, 1] - pairs[:, 0] >= size]
            columns = pairs[..., None] + np.arange(size)
            roaming = variance[columns].sum(-1)
            apart = np.square(np.diff(mean[columns], axis=1)).sum((1, 2)) / roaming.sum(1)
            unlike = np.log1p(apart) + np.ptp(np.log(roaming), axis=1)
            found.append((Quantity(size), pairs[np.argsort(unlike, kind="stable")[: MOST_PAIRS // 2]]))
        return found

    def _values(
        self, places: Sequence[int] | np.ndarray, curve: Curve = Curve.LINE, knot: float | None = None, width: float = 1
    ) -> Terms:
        return self._terms(Quantity.VALUE, np.array([places, places], int).T, curve, knot, width)

    def _across(self, places: np.ndarray, share: float) -> Terms:
        terms, values = self._values(places, Curve.VEE), self.sample[places]
        terms.placings[:, 0] = values.min(1) + share * np.ptp(values, axis=1)
        return terms

    def _terms(
        self,
        quantity: Quantity,
        pairs: np.ndarray,
        curve: Curve = Curve.LINE,
        knot: float | None = None,
        width: float = 1,
    ) -> Terms:
        """With no `knot`, the curve is centred on the quantity's own zero."""
        values = measure(quantity, pairs[:, 0], pairs[:, 1], self._inputs, self.sample)
        low, high, centres = np.sort(values)[:, [int(each * values.shape[1]) for each in (*BULK, knot or 0.5)]].T
        spread = np.maximum((high - low) / 2, NEAR * values.std(1, dtype=float))  # most may be alike
        spread[spread < 1e-6 * np.abs(centres) + 1e-30] = 1
        codes = np.hstack([np.tile([curve, quantity], (len(pairs), 1)), pairs])
        centres = 0 * centres if knot is None else centres
        return Terms(codes, np.stack([centres, width * spread], -1).astype(np.float32))


def _pairs(places: np.ndarray) -> np.ndarray:
    return np.stack([places[each] for each in np.triu_indices(len(places), 1)], -1)


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows if len(rows) <= most else rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]
