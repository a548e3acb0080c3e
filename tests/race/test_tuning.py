"""The tuner on problems whose best setting is known, and the score on curves made by hand."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradrace.optimizers.catalog import resolve
from gradrace.race import tuning
from gradrace.race.scoring import Goal, Scores
from gradrace.race.space import Range, SearchSpace
from gradrace.race.terms import LADDER
from gradrace.settings.field import built_in

ROWS = 1000


class Landscape:
    """Stands in for training: `cost` gives a setting's work to arrive, `burst` when it leaves."""

    def __init__(self, cost, burst=lambda alpha: np.inf):
        self.cost, self.burst, self.spent = cost, burst, 0.0

    def screen(self, values, seed, cap):
        scores = self.run(values, np.full(len(values), seed), cap, patience=1)
        return scores._replace(at_once=scores.work < np.inf)

    def run(self, values, seeds, cap, patience):
        work = np.array([self.cost(*row) for row in values]) * (1 + 0.01 * np.sin(seeds))
        bursts = np.array([self.burst(row[0]) for row in values])
        left = bursts < patience * work
        self.spent += np.where(work <= cap, np.minimum(patience * work, 500), cap).sum()
        missed = 2 * np.where(left, np.maximum(bursts, cap), cap) * (1 + np.log1p(work / cap))
        arrived = (work <= cap) & ~left
        at_once = np.zeros(len(work), bool)
        return Scores(np.where(arrived, work, missed), np.where(arrived, work, np.inf), at_once)


def tune(name, landscape, seed):
    space = SearchSpace(resolve(name), ROWS)
    trials = tuning.tune(space, LADDER[0].terms, 8 * seed + np.arange(8), landscape, least=5)
    return space.setting(trials.kept)


def valleys(alpha, beta, batch_size):
    """A broad valley of mini-batches at 8, and a narrow one at 5 on the full batch with β = 0."""
    if batch_size in (ROWS, "full"):
        return 5 * np.exp(3 * abs(np.log(alpha / 4)) + 2 * beta)
    return 8 * np.exp(0.3 * np.log(alpha / batch_size / 0.003) ** 2)


@pytest.mark.parametrize("seed", range(5))
def test_a_narrow_valley_at_the_ends_of_the_ranges_is_found(seed):
    assert valleys(**tune("sgd", Landscape(valleys), seed)) < 5 * 1.1


def test_capping_saves_most_of_the_work():
    tune("sgd", landscape := Landscape(valleys), 0)
    assert landscape.spent < LADDER[0].terms.trials * LADDER[0].terms.budget / 4


@pytest.mark.parametrize("seed", range(5))
def test_a_setting_that_bursts_out_late_is_not_chosen(seed):
    def cost(alpha, beta, batch_size):
        return 5 * max(alpha / 10, 10 / alpha) ** 0.5 * (1 + beta)

    best = tune("gd", Landscape(cost, lambda alpha: 200 if alpha > 2 else np.inf), seed)
    assert 1.2 < best["alpha"] <= 2


def test_tuning_never_loses_to_the_default():
    def needle(alpha, beta, batch_size):
        return 200 if (alpha, beta, batch_size) == (0.1, 0, 16) else 300

    assert tune("sgd", Landscape(needle), 0) == {"alpha": 0.1, "beta": 0, "batch_size": 16}


@pytest.mark.parametrize("seed", range(5))
def test_a_short_study_finds_the_quiet_side_of_a_ridge_near_its_allowance(seed):
    def ridge(alpha, beta, batch_size):
        noise = alpha / (1 - beta) / (80_000 if batch_size == "full" else batch_size)
        return 1e6 if noise > 2e-4 or alpha > 0.5 else 4e-4 / noise

    space, landscape = SearchSpace(resolve("sgd"), 80_000), Landscape(ridge)
    terms = replace(LADDER[-1].terms, tuning_work=110)
    trials = tuning.tune(space, terms, np.array([seed]), landscape, least=2)
    assert ridge(**space.setting(trials.kept)) < 6  # the least is 2
    assert landscape.spent < 2 * 110


@pytest.mark.parametrize("seed", range(5))
def test_where_nothing_arrives_the_trial_that_came_near_is_kept_and_not_a_wild_one(seed):
    def out_of_reach(alpha, beta, batch_size):
        return 1e4 if alpha > 5 else 100 + 10 / alpha

    space, landscape = SearchSpace(resolve("gd"), 16_000), Landscape(out_of_reach)
    terms = replace(LADDER[-1].terms, budget=90, tuning_work=270)
    trials = tuning.tune(space, terms, np.array([seed]), landscape, least=2)
    assert 0.1 <= space.setting(trials.kept)["alpha"] <= 5
    assert landscape.spent < 2.5 * 270


def score(gaps, cap=20.0):
    """Of one run on mini-batches, scored at 1, 2, 3, … work. Its gap is 1 at the threshold."""
    checkpoints = np.arange(1.0, 101)
    loss = np.full((1, 100), np.nan)
    loss[0, : len(gaps)] = gaps
    runs = SimpleNamespace(batch_sizes=np.array([16]))
    job = SimpleNamespace(checkpoints=checkpoints, cap=cap, runs=runs)
    trace = SimpleNamespace(loss=loss, points=np.array([len(gaps)]))
    return Goal(threshold=1, floor=0, seeds=8).score(job, trace, ROWS).score[0]


def test_a_run_that_skirts_the_threshold_scores_worse_than_a_later_quiet_one():
    quiet, skirting = [9, 5, 3, 2, 0.9, *[0.1, 0.2] * 8], [9, 5, 2, 0.9, *[0.4, 0.9] * 8]
    assert score(quiet) == pytest.approx(5, rel=0.02)
    assert score(quiet) < score(skirting) < score([9] * 20)


def test_among_runs_that_are_cut_off_the_nearer_scores_better():
    assert 20 < score([9] * 19 + [2]) < score([9] * 20) < score([9, np.nan])


@given(st.sampled_from(built_in()), st.integers(0, 999))
def test_trials_stay_within_the_ranges_and_can_be_typed(name, seed):
    optimizer, random = resolve(name), np.random.default_rng(seed)
    space = SearchSpace(optimizer, ROWS)
    points = random.uniform(-0.2, 1.2, (5, len(optimizer.tune))).clip(0, 1)
    for values in space.values(points):
        setting = space.setting(values)
        for key, (low, high) in optimizer.tune.items():
            value = ROWS if setting[key] == "full" else setting[key]
            assert low <= value <= (ROWS if high == "full" else high)
            assert float(f"{value:.3g}") == value
    np.testing.assert_allclose(space.points(space.values(points)), points, atol=0.03)


def test_a_decay_rate_near_one_is_tuned_by_its_distance_to_one():
    values = Range("beta2", 0.999, 0.99999, whole=False).values(np.array([0, 0.25, 0.5, 1]))
    assert values.tolist() == [0.999, 0.99968, 0.9999, 0.99999]
