"""The race's statistics, on simulated studies whose truth is known."""

import numpy as np
import pytest
from scipy.stats import binomtest

from gradrace.race.intervals import Estimate, share_interval
from gradrace.race.terms import LADDER, NO_NOISE
from gradrace.race.verdict import Standings
from gradrace.results.stats import median

RACES = 1500
SIZES = sorted({(terms.studies, terms.seeds) for terms, *_ in (*LADDER, NO_NOISE)})


def smooth(random, shape):
    """Luck in the tuning, and less of it in the seeds."""
    return np.exp(random.normal(0, 0.3, (*shape[:-1], 1)) + random.normal(0, 0.1, shape))


def fragile(random, shape):
    """One study in five picks a setting that misses on most seeds."""
    risk = np.where(random.random((*shape[:-1], 1)) < 0.2, 0.7, 0.05)
    return np.where(random.random(shape) < risk, np.inf, smooth(random, shape))


def stepwise(random, shape):
    """A full-batch racer, which needs a whole number of updates."""
    return np.broadcast_to(random.choice([4.0, 5, 6], (*shape[:-1], 1), p=[0.4, 0.4, 0.2]), shape)


def steady(random, shape):
    return np.ones(shape)


def estimates(kind, studies, seeds, seed):
    """With none of the widening for the grid, which would only help."""
    runs = kind(np.random.default_rng(seed), (RACES, studies, seeds))
    return [Estimate.of_runs(race, race, race) for race in runs]


def truth(kind, seeds):
    return np.median(median(kind(np.random.default_rng(0), (200_001, seeds))))


@pytest.mark.parametrize("kind", [smooth, fragile, stepwise])
@pytest.mark.parametrize(("studies", "seeds"), SIZES)
def test_intervals_cover_the_truth(kind, studies, seeds):
    low, high = np.transpose([e.interval() for e in estimates(kind, studies, seeds, 1)])
    cost = truth(kind, seeds)
    assert np.mean((low <= cost) & (cost <= high)) >= 0.93


@pytest.mark.parametrize("rival", [smooth, fragile, steady])
@pytest.mark.parametrize(("studies", "seeds"), SIZES)
def test_the_ratios_interval_covers_the_truth(rival, studies, seeds):
    pairs = zip(
        *(estimates(k, studies, seeds, i) for i, k in enumerate([smooth, rival])), strict=True
    )
    low, high = np.transpose([b.ratio_interval(a) for a, b in pairs])
    ratio = truth(rival, seeds) / truth(smooth, seeds)
    assert np.mean((low <= ratio) & (ratio <= high)) >= 0.93


def winners(first, second, studies):
    named = []
    for pair in zip(first, second, strict=True):
        work = sorted(zip("ab", pair, strict=True), key=lambda racer: racer[1].median)
        named.append(Standings(dict(work), studies).winner)
    return named


@pytest.mark.parametrize("kind", [smooth, fragile, stepwise])
@pytest.mark.parametrize(("studies", "seeds"), SIZES)
def test_equal_racers_rarely_have_a_winner(kind, studies, seeds):
    named = winners(*(estimates(kind, studies, seeds, seed) for seed in (1, 2)), studies)
    assert named.count(None) >= 0.95 * RACES


def test_a_racer_that_needs_half_the_work_is_seen_to_win():
    def halved(random, shape):
        return smooth(random, shape) / 2

    studies, seeds = LADDER[0].terms.studies, LADDER[0].terms.seeds
    named = winners(estimates(halved, studies, seeds, 1), estimates(smooth, studies, seeds, 2), 12)
    assert named.count("a") >= 0.95 * RACES


def test_twelve_studies_give_the_third_from_either_end():
    costs = np.random.default_rng(0).permutation(np.arange(1.0, 13))[:, None]
    assert Estimate.of_runs(costs, costs, costs).interval() == (3, 10)


def test_a_miss_is_never_dropped():
    costs = np.array([[1, 2, np.inf, np.inf]] * 6)
    assert Estimate.of_runs(costs, costs, costs).median == np.inf


def test_the_share_that_arrived_counts_each_study_once():
    assert share_interval(0.75, 12) == tuple(binomtest(9, 12).proportion_ci(method="wilson"))
