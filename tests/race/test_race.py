import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gradrace
from gradrace.optimizers.catalog import resolve
from gradrace.race.field import Field
from gradrace.race.final import arrival
from gradrace.race.race import Race
from gradrace.race.terms import LADDER
from gradrace.runs import outcome
from gradrace.runs.task import Task
from gradrace.settings.keys import Racing


def tuned(race):
    return race.ranking.query("setting == 'tuned'").set_index("optimizer")


@pytest.fixture(scope="module")
def full(cleveland):
    """On the default terms."""
    return gradrace.compare(cleveland, optimizer=["adam", "gd", "sgd", "lbfgs"], seed=11)


def test_tuning_comes_near_a_search_of_every_setting(full, cleveland):
    keys = {"alpha": np.geomspace(1, 20, 60), "beta": np.linspace(0, 0.6, 31), "steps": 12}
    curves = gradrace.sweep(cleveland, optimizer="gd", **keys).curves
    fewest = 1 + curves[curves.loss > 0.36].groupby("run")["update"].max().min()
    assert tuned(full).updates["gd"] == fewest
    assert tuned(full).work["sgd"] <= tuned(full).work["gd"]  # whose setting its ranges hold


def test_a_tuned_setting_holds_on_other_seeds(full, cleveland):
    setting = full.manifest["optimizers"]["adam"]["tuned"]
    results = gradrace.sweep(cleveland, stop=True, seed=range(5000, 5040), **setting)
    assert results.runs.work_to_threshold.median() < tuned(full).work_high["adam"] < 8


def test_the_verdict_names_the_winner_and_its_lead(full):
    table = tuned(full)
    assert full.winner == "lbfgs"
    assert (table.work_high / table.work_low).max() < 1.5
    assert list(table.ratio) == pytest.approx(list(table.work / table.work["lbfgs"]))
    second = table.iloc[1]
    lead = f"{second.ratio:.2f} times as much (95% interval of the ratio: {second.ratio_low:.2f} to"
    assert lead in full.verdict["work"]
    assert "no winner is named" in full.verdict["seconds"]


def test_tuning_beats_the_defaults_and_tries_the_ends_of_the_ranges(full):
    default = full.ranking.query("setting == 'default'").set_index("optimizer")
    assert (tuned(full).work < default.work.loc[tuned(full).index]).all()
    for _, trials in full.trials.query("optimizer == 'sgd'").groupby("study"):
        assert list(trials.iloc[0][["alpha", "beta", "batch_size"]]) == [0.1, 0, 16]
        assert ((trials.beta == 0) & (trials.batch_size == "full")).any()
        assert trials.best.sum() == 1


def test_the_slowest_tenth_is_shown(full):
    work = full.runs.query("optimizer == 'adam' and setting == 'tuned'").work_to_threshold
    assert 0.9 <= (work <= tuned(full).work_tail["adam"]).mean() < 0.97
    assert "Slowest tenth" in repr(full)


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


@pytest.mark.parametrize("unit", [1e-8, 1, 1e12])
def test_a_loss_of_any_sign_and_size_is_judged_on_its_rise(unit):
    losses = np.array([[-5.0, -9], [-5, -4], [-5, 1], [0.7, 1.4], [0.7, 1.6], [0, 0.05]])
    trace = SimpleNamespace(loss=unit * losses, points=np.full(6, 2))
    problem = SimpleNamespace(trivial_loss=lambda _: unit * 0.7)
    assert list(outcome.diverged(problem, trace)) == [False, False, True, False, True, False]


def test_all_race_on_the_same_terms_and_twice_alike(cleveland, quick):
    first, second = (gradrace.compare(cleveland, **quick) for _ in range(2))
    assert set(first.trials.groupby(["optimizer", "study"]).size()) == {4}
    assert set(first.runs.seed) == {1, 3, 5, 7, 9}  # the even ones did the tuning
    assert first.runs.work.max() <= 60
    assert first.curves.groupby("run").work.agg(tuple).nunique() == 1
    assert first.curves.query("work == 0").merge(first.runs, on="run").loss_x.nunique() == 5
    assert first.verdict["work"] == second.verdict["work"]
    for name in first.tables.keys() - {"clock"}:
        a, b = (race.tables[name].filter(regex="^(?!seconds)") for race in (first, second))
        pd.testing.assert_frame_equal(a, b, check_exact=True)


def test_a_racers_costs_do_not_depend_on_its_rivals(cleveland, quick):
    alone, among = (gradrace.compare(cleveland, None, o, **quick) for o in ("adam", ["gd", "adam"]))
    costs = ["work", "work_low", "work_high", "values"]
    assert list(tuned(alone).loc["adam", costs]) == list(tuned(among).loc["adam", costs])


def test_the_cost_is_what_a_plain_run_needs(cleveland, quick):
    default = gradrace.compare(cleveland, optimizer="newton", **quick).ranking.iloc[-1]
    plain = gradrace.sweep(cleveland, optimizer="newton", stop=True).runs.iloc[0]
    assert default.updates == plain.updates == 3
    assert default.work_low <= plain.work <= default.work <= 1.03 * plain.work


@pytest.mark.parametrize("name", ["adam", "lbfgs"])
def test_every_tie_is_named(cleveland, quick, name):
    race = gradrace.compare(cleveland, optimizer=[name] * 3, **quick)
    assert race.winner is None
    assert re.search(f"ties with {name}_copy .*; {name}_copy_copy ", race.verdict["work"])
    assert set(race.ranking["rank"]) == {1}


def test_neighbours_on_the_grid_are_a_tie(cleveland, quick):
    from gradrace.race.ranking import judge

    race = gradrace.compare(cleveland, optimizer=["newton", "newton"], **quick)
    arrivals, copy = race.tables["arrivals"], race.tables["arrivals"].optimizer != "newton"
    arrivals["work"] = 10.0
    for winner in (None, "newton"):
        arrivals.loc[copy, "work"] *= 4000 ** (1 / 299)
        assert judge(race, race.tables["clock"]).manifest["winner"] == winner


@pytest.fixture
def crawl():
    return replace(resolve("gd"), name="crawl", tune={"alpha": (1e-4, 1e-3)})


def test_no_speed_up_over_a_failure_and_no_false_plunge(cleveland, quick, crawl):
    from gradrace.views.figures.race import gaps

    race = gradrace.compare(cleveland, optimizer=[crawl, "newton"], **quick | {"trials": 8})
    assert "wins: no ranked rival arrived" in race.verdict["work"]
    assert "times" not in race.verdict["work"] + race.verdict["seconds"]
    missed = tuned(race).loc["crawl"]
    assert (missed.reason, missed.at_edge, missed.arrived) == ("still descending", "alpha", 0)
    alone = gradrace.compare(cleveland, optimizer=crawl, **quick)
    assert "no ranked optimizer arrived" in alone.verdict["work"]
    assert gaps(alone)["low"].min() > 0.01


def test_all_advice_can_be_typed(cli, quick):
    keys = [f"{key}={value}" for key, value in (quick | {"budget": 12, "studies": 2}).items()]
    advice = set(re.findall(r"(?:To try:|Set) (\w+=\w+)", cli("compare", *keys)))
    assert {"budget=48", "studies=6"} <= advice
    for typed in advice:
        kept = [key for key in keys if key.split("=")[0] != typed.split("=")[0]]
        assert "On work" in cli("compare", "optimizer=newton", *kept, typed)


@pytest.mark.parametrize("budget", [7, 12, 40])
def test_tuning_works_when_the_budget_barely_suffices(cleveland, budget):
    race = gradrace.compare(cleveland, optimizer="gd", budget=budget, studies=5, trials=200)
    assert tuned(race).updates["gd"] == 5


def test_an_unreachable_threshold_is_named(cleveland, quick):
    race = gradrace.compare(cleveland, optimizer="newton", threshold=0.35, **quick)
    assert "the optimum, 0.3576, lies above it" in repr(race)


def test_few_studies_give_no_winner(cleveland, quick):
    race = gradrace.compare(cleveland, optimizer=["lbfgs", "sgd"], **quick | {"studies": 2})
    assert race.winner is None
    assert "too few studies" in race.verdict["work"]


def test_few_affordable_trials_widen_the_interval(cleveland, monkeypatch):
    monkeypatch.setattr("gradrace.race.terms.LADDER", [LADDER[0]._replace(tuning_seconds=1e-9)])
    race = gradrace.compare(cleveland, optimizer=["adam", "adagrad"], studies=6, budget=100)
    assert race.trials.groupby(["optimizer", "study"]).size().max() < 192
    assert "Few trials were affordable for adam" in race.verdict["work"]
    costs = race.runs.query("optimizer == 'adam' and setting == 'tuned'").groupby("study")
    assert tuned(race).work_low["adam"] < costs.work_to_threshold.median().min() / 1.2


def test_with_no_hessian_the_budget_has_room_for_lbfgs(monkeypatch):
    monkeypatch.setattr("gradrace.race.terms.LADDER", LADDER[-1:])
    random = np.random.default_rng(0)
    columns = (12_000 * random.random((3000, 60)) ** 3).astype(int)  # as words are spread
    X = sparse.csr_array((np.ones(columns.size), columns.ravel(), np.arange(3001) * 60))
    y = X @ random.standard_normal(X.shape[1]) + random.logistic(size=3000) > 0
    race = gradrace.compare(X, y, optimizer="lbfgs", l2=1e-4, trials=1, studies=1)
    assert race.runs.updates_to_threshold.min() > 20  # more than any budget has room for
    assert race.runs.reached.all()


def test_an_uncompiled_racer_shrinks_the_terms_of_all(cleveland):
    task, adam = Task(cleveland), resolve("adam")
    slow = replace(adam, name="slow", compiled=False)
    quick, mixed, crowd = (
        Race.plan(task, Field.of(racers), Racing())
        for racers in ([adam], [adam, slow], [adam, *[slow] * 6])
    )
    assert replace(quick.terms, tuning_work=None) == LADDER[0].terms
    assert quick.terms.tuning_work > mixed.terms.tuning_work > crowd.terms.tuning_work
    assert crowd.terms.studies >= 5
    assert 5 * quick.estimate() < mixed.estimate() < 120
    assert crowd.estimate() < 120


def test_no_verdict_rests_on_an_unconfirmed_optimum(cleveland, quick, monkeypatch):
    monkeypatch.setattr("gradrace.models.optimum.newton.MOST_STEPS", 3)
    racers = ["lbfgs", "sgd"]
    race = gradrace.compare(cleveland.X, cleveland.y, racers, **quick)
    assert race.winner is None
    assert "could not be confirmed" in race.verdict["work"]
    assert gradrace.compare(cleveland.X, cleveland.y, racers, threshold=0.36, **quick).winner


def test_a_cost_below_the_grid_is_an_upper_bound(cleveland, quick):
    race = gradrace.compare(cleveland, optimizer="gd", threshold=0.6, **quick | {"budget": 20_000})
    assert list(tuned(race).loc["gd", ["work_low", "work"]]) == [0, 4]
    assert "gd (at most 4 work)" in race.verdict["work"]


def test_one_racers_error_ends_only_its_runs(cleveland, quick):
    @gradrace.optimizer(tune={"alpha": (0.01, 100)})
    def brittle(f, w, t, alpha=0.1):
        if alpha > 10 or (alpha < 0.2 and t > 20):
            raise np.linalg.LinAlgError("Singular matrix")
        return w - alpha * f.grad(w)

    race = gradrace.compare(cleveland, optimizer=[brittle, "newton"], **quick | {"trials": 16})
    runs = race.runs.query("optimizer == 'brittle'").groupby("setting")
    assert runs.status.agg(set).to_dict() == {"default": {"failed"}, "tuned": {"finished"}}
    assert re.search(r"brittle raised an error in 5 .* line \d+: LinAlgError: Singular", repr(race))
    assert "raised an error" in race._repr_html_()


def test_free_work_is_not_ranked(cleveland, quick):
    @gradrace.optimizer
    def cheat(f, w, alpha=1.0):
        return w - alpha * f.X.T @ (1 / (1 + np.exp(-f.X @ w)) - f.y) / len(f.y)

    race = gradrace.compare(cleveland, optimizer=[cheat, "newton", "newton_ls"], **quick)
    assert "cheat is not ranked on work, because" in race.verdict["work"]
    assert pd.isna(tuned(race)["rank"]["cheat"])
    assert race.winner != "cheat"
    assert race.runs.query("optimizer == 'cheat'").updates.max() <= quick["budget"]


def test_a_tuned_memory_is_really_used(cleveland, quick):
    forgetful = replace(resolve("lbfgs"), tune={"memory": (1, 2)}, name="forgetful")
    trials = gradrace.compare(cleveland, optimizer=forgetful, threshold=0.3577, **quick).trials
    assert trials.query("study == 0").groupby("memory").work.min().nunique() > 1


def test_a_network_races_to_its_best_known_loss_without_the_newtons(cleveland, quick):
    race = gradrace.compare(cleveland, hidden=[5], **quick | {"budget": 500, "trials": 16})
    assert len(set(race.runs.optimizer)) == 9
    assert np.isfinite(tuned(race).work).sum() >= 5
    assert race.manifest["optimum"]["kind"] == "best known"


def test_another_seed_is_another_race(cleveland, quick):
    one, two = (gradrace.compare(cleveland, optimizer="sgd", seed=s, **quick) for s in (0, 1))
    assert not set(one.runs.seed) & set(two.runs.seed)
    assert one.trials.alpha[1] != two.trials.alpha[1]


def test_a_threshold_that_needs_no_learning_is_refused(cleveland):
    with pytest.raises(ValueError, match="nothing to race for"):
        gradrace.compare(cleveland, threshold=0.6925)
    with pytest.raises(ValueError, match="nothing to race for"):
        gradrace.compare([[1, 1], [1, 1], [2, 1], [2, 1]], [0, 1, 0, 1])
