from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import gradrace
from gradrace.models.logistic import Logistic
from gradrace.optimizers.catalog import resolve
from gradrace.runs.grid import make_job
from gradrace.settings.field import built_in
from gradrace.settings.keys import Conditions

ON_VECTORS = [name for name in built_in() if "matrices" not in resolve(name).step.needs]


def one_weight_per_row(rows):
    """Row i is wrong by weight i, whichever its class, and so moves only that weight."""
    y = np.arange(rows) % 2
    return np.diag(1.0 - 2 * y), y


def batches(rows, updates, **keys):
    """Each update's weight on each row, read off descent where row i moves only weight i."""
    keys |= {"optimizer": "sgd", "alpha": 1, "init": [1e3] * rows}
    X, y = one_weight_per_row(rows)
    ends = [gradrace.fit(X, y, steps=k, **keys).w for k in range(updates + 1)]
    return -np.diff(ends, axis=0).round(9)


@pytest.mark.parametrize("sampling", ["shuffle", "ordered"])
@pytest.mark.parametrize(
    ("rows", "size", "sizes"), [(5, 2, [2, 2, 1]), (5, 10, [5]), (50, 20, [20, 20, 10])]
)
def test_an_epoch_takes_every_row_once_and_averages_over_the_true_size(sampling, rows, size, sizes):
    epochs = batches(rows, 2 * len(sizes), batch_size=size, sampling=sampling)
    for epoch in np.split(epochs, 2):
        assert list((epoch > 0).sum(axis=0)) == [1] * rows
        assert epoch.max(axis=1) == pytest.approx(1 / np.array(sizes))


def test_shuffled_epochs_differ_and_random_draws_may_repeat():
    first, second = np.split(batches(12, 6, batch_size=4), 2)
    assert not np.array_equal(first, second)
    drawn = batches(12, 3, batch_size=4, sampling="random") > 0
    assert list(drawn.sum(axis=1)) == [4, 4, 4]
    assert drawn.sum(axis=0).max() > 1


@pytest.mark.parametrize("sampling", ["shuffle", "random"])
def test_every_row_is_equally_likely(sampling):
    keys = {"optimizer": "sgd", "alpha": 1, "batch_size": 1, "steps": 20, "sampling": sampling}
    results = gradrace.sweep(*one_weight_per_row(40), init=[1e3] * 40, seed=range(1000), **keys)
    assert np.abs((1e3 - results.weights).sum() - 500).max() < 4 * 500**0.5


def test_all_optimizers_share_a_seeds_start(cleveland):
    starts = gradrace.sweep(cleveland, optimizer=["gd", "adam"], seed=[0, 1], steps=0).weights
    np.testing.assert_array_equal(starts[:2], starts[2:])
    assert 0.005 < starts.to_numpy().std() < 0.02
    assert not starts.iloc[0].equals(starts.iloc[1])


def test_scoring_less_often_changes_nothing_else(cleveland):
    dense, sparse = (gradrace.fit(cleveland, steps=25, score_every=every) for every in (1, 10))
    assert list(sparse.updates) == [0, 10, 20, 25]
    np.testing.assert_array_equal(sparse.losses, dense.losses[sparse.updates])


def test_a_run_stops_at_the_threshold_only_if_asked(cleveland):
    whole, stopped = (gradrace.fit(cleveland, stop=stop) for stop in (False, True))
    assert (whole.status, len(whole.losses)) == ("finished", 1001)
    assert (stopped.status, stopped.updates[-1]) == ("stopped", whole.updates_to_threshold)


@given(
    arrays(float, (6, 3), elements=st.floats(allow_nan=False, allow_infinity=False)),
    arrays(bool, 6).filter(lambda y: y.any() and not y.all()),
    st.sampled_from(ON_VECTORS),
)
def test_finite_data_gives_a_finite_loss_or_diverges(X, y, name):
    run = gradrace.fit(X, y, optimizer=name, steps=20)
    assert np.isfinite(run.loss) or run.status == "diverged"


@given(st.integers(0, 999), st.integers(30, 600), st.sampled_from(ON_VECTORS))
def test_row_order_does_not_change_full_batch_results(noisy, seed, rows, name):
    X, y = noisy(rows, 3, seed)
    order = np.random.default_rng(seed).permutation(rows)
    keys = {"optimizer": name, "batch_size": "full", "steps": 5}
    ours, theirs = gradrace.fit(X, y, **keys), gradrace.fit(X[order], y[order], **keys)
    np.testing.assert_allclose(ours.losses, theirs.losses, rtol=1e-9)


def test_differences_that_stand_in_for_a_hessian_are_not_clipped(cleveland):
    f, w = Logistic(cleveland.X, cleveland.y).objective(), np.ones(14)
    clipped = f._replace(has_hvp=False, clip=0.01)
    assert np.linalg.norm(clipped.grad(w)) == pytest.approx(0.01, rel=1e-4)
    np.testing.assert_allclose(clipped.hvp(w, w), f.hessian(w) @ w, atol=1e-8)


def run_by_work(problem, name, checkpoints, **limits):
    job = make_job(resolve(name), Conditions(), np.array(checkpoints), np.array([0]))
    return replace(job, by_work=True, **limits).run(problem)


def test_a_capped_run_ends_at_its_cap_and_a_settled_one_after_its_patience(cleveland):
    problem, checkpoints = Logistic(cleveland.X, cleveland.y), np.arange(1, 101)
    slow = run_by_work(problem, "gd", checkpoints, stop_below=0.36, cap=7, patience=3)
    assert slow.points[0] == 7
    quick = run_by_work(problem, "lbfgs", checkpoints, stop_below=0.36, cap=10, patience=3)
    assert quick.points[0] == 3 * (1 + np.argmax(quick.loss[0] <= 0.36))


def test_a_checkpoint_scores_only_what_has_been_paid_for(cleveland):
    one, two = (gradrace.sweep(cleveland, optimizer="newton", steps=k).runs.iloc[0] for k in (1, 2))
    trace = run_by_work(Logistic(cleveland.X, cleveland.y), "newton", [two.work - 0.01, 99])
    assert (trace.loss[0, 0], trace.work[0, 0]) == (one.loss, one.work)


def test_a_rule_pays_for_its_state(cleveland):
    names = ["gd", "adam", "amsgrad"]  # with two, three and four vectors
    runs = gradrace.sweep(cleveland, optimizer=names, batch_size="full", steps=10).runs
    assert list(runs.gradients) == [10] * 3
    assert list((runs.work - 10) / (runs.work[0] - 10)) == pytest.approx([1, 1.5, 2])
