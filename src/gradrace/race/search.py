"""Where to try next: all over the ranges at first, then where the trials so far point."""

import functools

import numpy as np

from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.race.surrogate import predict

OVERHANG = 0.08  # of a range. Points drawn out here land on its ends, where the best often is.
ELITE = 6  # the best trials, whose differences give the shape of the next steps
WIDEST, NARROWEST = 0.25, 0.005  # of a range: the random part of a step
CANDIDATES = 4  # of each kind, for each point that is proposed
OPTIMISM = 3.0  # standard deviations
MOST_MODELLED = 90  # trials. With more, the best of them are guide enough.
LEAPS = 0.15  # of the steps
ONWARD = 0.5  # how far steps lean away from the lesser of the best trials


class Search:
    """Proposes points in the unit cube.

    The full batch has no gradient noise, so its best setting lies in a valley of its own, far
    from that of the mini-batches. Each of the two is searched apart, with its share of the points.
    """

    def __init__(self, dimension: int, batch_axis: int | None, random: np.random.Generator) -> None:
        self.dimension, self.batch_axis, self.random = dimension, batch_axis, random
        self._shift = random.random(dimension)
        self._explored = 0

    def propose(self, count: int, points: Matrix, scores: Vector, full_share: float) -> Matrix:
        """The next points, given those tried. `full_share` of them are on the full batch."""
        if self.batch_axis is None:
            return self._propose(count, points, scores)
        is_full = points[:, self.batch_axis] == 1
        fulls = int(full_share * count + self.random.random())
        others = np.delete(np.arange(self.dimension), self.batch_axis)
        full = np.ones((fulls, self.dimension))
        full[:, others] = self._propose(fulls, points[is_full][:, others], scores[is_full])
        mini = self._propose(count - fulls, points[~is_full], scores[~is_full])
        return np.concatenate([full, mini])

    def _propose(self, count: int, points: Matrix, scores: Vector) -> Matrix:
        dimension = points.shape[1]
        if len(points) <= dimension or not count or not dimension:
            return self._explore(count, dimension)
        ranked = points[np.argsort(scores, kind="stable")]
        if len(points) > MOST_MODELLED:
            return self._around(ranked, count)
        many = count * CANDIDATES
        candidates = np.concatenate(
            [self._around(ranked, 2 * many), self._explore(many, dimension)]
        )
        mean, deviation = predict(points, np.log(scores), candidates)
        hope = mean - OPTIMISM * deviation * np.abs(self.random.standard_normal(len(mean)))
        # Each point is the best of its own group, so that a round does not crowd into one spot.
        groups = np.arange(len(candidates)).reshape(-1, count)
        chosen: Integers = groups[hope[groups].argmin(axis=0), np.arange(count)]
        return candidates[chosen]

    def _explore(self, count: int, dimension: int) -> Matrix:
        """The next points of a space-filling sequence."""
        start, self._explored = self._explored, self._explored + count
        spread = (_halton(dimension, self._explored)[start:] + self._shift[:dimension]) % 1
        return (spread * (1 + 2 * OVERHANG) - OVERHANG).clip(0, 1)

    def _around(self, ranked: Matrix, count: int) -> Matrix:
        """Good settings lie along narrow ridges, which the differences between them follow."""
        differences = ranked[:ELITE] - ranked[0]
        mixtures = self.random.standard_normal((count, len(differences))) / len(differences) ** 0.5
        mixtures -= ONWARD / len(differences)
        radii = WIDEST * (NARROWEST / WIDEST) ** self.random.random((count, 1))
        jitter = radii * self.random.standard_normal((count, ranked.shape[1]))
        points: Matrix = ranked[0] + mixtures @ differences + jitter
        # Some points leap along one axis alone, which finds other valleys on the same ridge.
        for leaper in np.flatnonzero(self.random.random(count) < LEAPS):
            axis = self.random.integers(ranked.shape[1])
            points[leaper] = ranked[0] + jitter[leaper] / 4
            points[leaper, axis] = self.random.uniform(-3 * OVERHANG, 1 + 3 * OVERHANG)
        return points.clip(0, 1)


def _halton(dimension: int, count: int) -> Matrix:
    return _halton_table(dimension, 2 ** max(count, 1024).bit_length())[:count]


@functools.cache
def _halton_table(dimension: int, count: int) -> Matrix:
    from scipy.stats import qmc  # slow to import, and only a race needs it

    return np.array(qmc.Halton(max(1, dimension), scramble=False).random(count)[:, :dimension])
