from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import gradrace
from gradrace.study import stats
from gradrace.study.optimizers import resolve
from gradrace.study.race.terms import arrival


def test_a_lucky_dip_is_no_arrival():
    losses = [
        [9, 1, 9, 1, 1, 1],  # dips, then stays
        [9, 1, 1, 1, 1, 9],  # leaves again
        [9, 9, 9, 9, 9, 1],  # too late to show that it stays
        [9, 1, 1, np.nan, np.nan, np.nan],
    ]
    trace = SimpleNamespace(loss=np.array(losses), updates=np.tile(np.arange(6) * 7, (4, 1)))
    work, updates = arrival(trace, np.array([0, 10, 20, 40, 80, 100]), threshold=2)
    assert list(work) == [40, np.inf, np.inf, np.inf]
    assert updates[0] == 21


def test_failed_seeds_count():
    assert stats.median([1, 2, np.inf, np.inf]) == np.inf
    assert stats.interval(*[stats.resampled_medians(np.r_[1:7, [np.inf] * 4])] * 2)[1] == np.inf


@pytest.mark.parametrize("arrived", [0, 7, 32])
def test_the_share_interval_matches_scipy(arrived):
    theirs = binomtest(arrived, 32).proportion_ci(method="wilson")
    assert stats.wilson(arrived / 32, 32) == pytest.approx(tuple(theirs), abs=1e-6)


def test_all_race_on_the_same_terms_and_twice_alike(cleveland, quick):
    first, second = (gradrace.compare(cleveland, **quick) for _ in range(2))
    assert first.trials.groupby("optimizer").size().tolist() == [4] * 11
    assert set(first.runs.seed) == {1, 2, 3, 4, 5}  # seed 0 did the tuning
    assert first.runs.work.max() <= 60
    assert first.curves.groupby("run").work.agg(tuple).nunique() == 1
    assert first.curves.query("work == 0").merge(first.runs, on="run").loss_x.nunique() == 5
    assert first.verdict["work"] == second.verdict["work"]
    for name in first.tables.keys() - {"clock"}:
        a, b = (race.tables[name].filter(regex="^(?!seconds)") for race in (first, second))
        pd.testing.assert_frame_equal(a, b, check_exact=True)


def test_the_cost_is_what_a_plain_run_needs(cleveland, quick):
    race = gradrace.compare(cleveland, optimizer="newton", **quick)
    default = race.ranking.set_index("setting").loc["default"]
    work = 3 * (237 * (4 * 14 + 20 + 14 * 16) + 14**3 / 3 + 2 * 14**2 + 4 * 14) / (237 * 76)
    assert default.updates == 3
    assert default.work_low <= work <= default.work <= 1.03 * work  # rounded up to the grid


@pytest.mark.parametrize("name", ["adam", "lbfgs"])
def test_a_copy_is_no_winner(cleveland, quick, name):
    race = gradrace.compare(cleveland, optimizer=[name, name], **quick)
    assert "no clear winner" in race.verdict["work"]
    assert list(race.ranking["rank"]) == [1, 1, 1, 1]


def test_the_verdict_on_seconds_allows_for_the_clock(cleveland, quick):
    from gradrace.study.race.verdict import judge

    race = gradrace.compare(cleveland, optimizer=["lbfgs", "lbfgs"], **quick)
    clock = race.tables["clock"]
    for slower, verdict in ((1.05, "no clear winner"), (2, "wins")):
        paces = np.where(clock.optimizer == "lbfgs", 1, slower)
        judged = judge(race, clock.assign(seconds_per_work=paces))
        assert verdict in judged.manifest["verdict"]["seconds"]


def test_no_speed_up_over_a_failure_and_no_false_plunge(cleveland, quick):
    from gradrace.views.figures.race import gaps

    crawl = replace(resolve("gd"), name="crawl", tune={"alpha": (1e-4, 1e-3)})
    race = gradrace.compare(cleveland, optimizer=[crawl, "newton"], **quick | {"trials": 8})
    assert "alone arrived" in race.verdict["work"]
    assert "times" not in race.verdict["work"] + race.verdict["seconds"]
    missed = race.ranking.query("optimizer == 'crawl'").iloc[0]
    assert (missed.reason, missed.at_edge, missed.arrived) == ("still descending", "alpha", 0)
    alone = gradrace.compare(cleveland, optimizer=crawl, **quick)
    assert "no optimizer arrived" in alone.verdict["work"]
    assert gaps(alone)["low"].min() > 0.01


def test_an_unreachable_threshold_is_named(cleveland, quick):
    race = gradrace.compare(cleveland, optimizer="newton", threshold=0.35, **quick)
    assert "the optimum, 0.3576, lies above it" in repr(race)


def test_few_seeds_give_no_winner(cleveland, quick):
    race = gradrace.compare(cleveland, optimizer=["lbfgs", "sgd"], **quick | {"seeds": 2})
    assert "too few seeds" in race.verdict["work"]


def test_a_network_races_without_the_newtons(quick):
    race = gradrace.compare(gradrace.load("xor"), **quick)
    assert len(set(race.runs.optimizer)) == 9


def test_neighbours_on_the_grid_are_a_tie(cleveland, quick):
    from gradrace.study.race.verdict import judge

    race = gradrace.compare(cleveland, optimizer=["newton", "newton"], **quick)
    arrivals, copy = race.tables["arrivals"], race.tables["arrivals"].optimizer != "newton"
    for verdict in ("no clear winner", "wins"):
        arrivals.loc[copy, "work"] *= 4000 ** (1 / 299)
        assert verdict in judge(race, race.tables["clock"]).manifest["verdict"]["work"]


def test_another_seed_is_another_race(cleveland, quick):
    one, two = (gradrace.compare(cleveland, optimizer="sgd", seed=s, **quick) for s in (0, 1))
    assert not set(one.runs.seed) & set(two.runs.seed)
    assert one.trials.alpha[1] != two.trials.alpha[1]


def test_a_threshold_above_the_start_is_refused(cleveland):
    with pytest.raises(ValueError, match="nothing to race for"):
        gradrace.compare(cleveland, threshold=0.72)
