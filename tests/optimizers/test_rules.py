from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import gradrace
from gradrace.optimizers.catalog import resolve
from gradrace.settings.field import built_in

OPTIMUM = 0.35759894037235
ON_VECTORS = [name for name in built_in() if "matrices" not in resolve(name).step.needs]
# What torch.optim 2.13 gives after 1, 2, 10, 50 and 100 updates, from zeros, on rows in order.
TORCH = [
    (
        {"optimizer": "gd", "alpha": 0.1, "beta": 0.0, "batch_size": "full"},
        [0.659931306351, 0.631303242562, 0.50192924375, 0.391283385898, 0.372197652098],
    ),
    (
        {"optimizer": "gd", "alpha": 0.1, "beta": 0.9, "batch_size": "full"},
        [0.659931306351, 0.605548770093, 0.383923463078, 0.358830672488, 0.357604486208],
    ),
    (
        {"optimizer": "sgd", "alpha": 0.1, "beta": 0.0, "batch_size": 16},
        [0.654107307004, 0.617970581094, 0.503019325859, 0.393222261111, 0.372215266274],
    ),
    (
        {"optimizer": "newton", "alpha": 0.1, "batch_size": "full"},
        [0.644229191132, 0.604144652128, 0.43750359799, 0.357654412251, 0.357598941897],
    ),
    (
        {"optimizer": "newton", "alpha": 0.4, "batch_size": "full"},
        [0.527296662066, 0.45139607795, 0.357778574614, 0.357598940372, 0.357598940372],
    ),
    (
        {"optimizer": "adam", "alpha": 0.1, "beta": 0.9, "batch_size": "full"},
        [0.540573385096, 0.459224891994, 0.384758479044, 0.357989700328, 0.357601299629],
    ),
    (
        {"optimizer": "adam", "alpha": 0.01, "beta": 0.9, "batch_size": 16},
        [0.674705955205, 0.65922347086, 0.567373144692, 0.408415293272, 0.378049831815],
    ),
    (
        {"optimizer": "nesterov", "alpha": 0.1, "beta": 0.9, "batch_size": "full"},
        [0.632147199189, 0.566275825268, 0.380805629903, 0.358105732915, 0.357600482137],
    ),
    (
        {"optimizer": "amsgrad", "alpha": 0.1, "beta": 0.9, "batch_size": 16},
        [0.545067735992, 0.477832161032, 0.395356510843, 0.359684977274, 0.358393176541],
    ),
    (
        {"optimizer": "adamw", "alpha": 0.1, "beta": 0.9, "batch_size": 16},
        [0.545067735992, 0.477890682695, 0.394946000636, 0.359547647315, 0.358419615268],
    ),
    (
        {"optimizer": "rmsprop", "alpha": 0.01, "batch_size": 16},
        [0.545067791684, 0.503723820553, 0.413996700859, 0.370340442853, 0.362819231097],
    ),
    (
        {"optimizer": "adagrad", "alpha": 0.1, "batch_size": 16},
        [0.545067729866, 0.503798136468, 0.41468011777, 0.371298252423, 0.363794857213],
    ),
]
# The same from optax 0.2.9's schedule_free_adamw, at its weights for evaluation.
OPTAX = [
    (
        {"optimizer": "schedule_free"},
        [0.545067735992, 0.513687848629, 0.408264466738, 0.359311231677, 0.358153747323],
    ),
    (
        {"optimizer": "schedule_free", "warmup": 10},
        [0.674705955205, 0.6510111779, 0.438549339738, 0.360946192318, 0.358009296814],
    ),
]


@pytest.mark.parametrize(("keys", "losses"), TORCH + OPTAX)
def test_rules_match_torch_and_optax(cleveland, keys, losses):
    run = gradrace.fit(cleveland, steps=100, init="zeros", sampling="ordered", **keys)
    np.testing.assert_allclose(run.losses[[1, 2, 10, 50, 100]], losses, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("alpha", "updates"), [(0.1, 32), (0.4, 8), (1, 3)])
def test_newton_reaches_the_posts_threshold(cleveland, alpha, updates):
    run = gradrace.fit(cleveland, optimizer="newton", alpha=alpha, init="zeros", steps=40)
    assert run.updates_to_threshold == updates


@pytest.mark.parametrize("name", ON_VECTORS)
def test_every_optimizer_nears_the_optimum(cleveland, name):
    run = gradrace.fit(cleveland, optimizer=name, schedule="cosine", steps=3000)
    assert OPTIMUM - 1e-12 < run.loss < OPTIMUM + 1e-4


@pytest.mark.parametrize("name", ON_VECTORS)
def test_compiled_rules_match_their_numpy(cleveland, name):
    plain = replace(resolve(name), compiled=False)
    ours, theirs = (gradrace.fit(cleveland, optimizer=o, steps=8) for o in (name, plain))
    np.testing.assert_allclose(ours.w, theirs.w, rtol=0, atol=1e-12)


@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # its successor is not in every version
@pytest.mark.parametrize("name", ["newton", "newton_ls", "newton_cg", "lbfgs", "nesterov"])
@pytest.mark.parametrize("l2", [0, 0.05])
def test_the_solution_matches_scikit_learn(cleveland, name, l2):
    X, y = cleveland.X, cleveland.y
    strength = 1 / (l2 * len(y)) if l2 else np.inf
    theirs = LogisticRegression(C=strength, solver="newton-cholesky", tol=1e-12).fit(X[:, :-1], y)
    run = gradrace.fit(X, y, optimizer=name, l2=l2)
    np.testing.assert_allclose(run.w, [*theirs.coef_[0], *theirs.intercept_], atol=1e-6)
    assert run.optimum.loss == pytest.approx(run.loss, abs=1e-12)


def moves(gradient, updates, rows=2, **keys):
    """The length of each update where the sigmoid is saturated, so the gradient is constant."""
    y, start = np.arange(rows) % 2, 50 / gradient
    X = gradient * (1.0 - 2 * y[:, None])
    ends = [gradrace.fit(X, y, init=[start], steps=k, **keys).w[0] for k in range(updates + 1)]
    return -np.diff(ends)


def test_adam_counts_updates_not_epochs():
    lengths = moves(1.0, 4, rows=4, optimizer="adam", alpha=0.1, batch_size=1)
    np.testing.assert_allclose(lengths, 0.1, rtol=1e-7)


def test_adams_epsilon_is_outside_the_root():
    assert moves(1e-8, 1, optimizer="adam", alpha=1) == pytest.approx([0.5], rel=1e-5)


def test_momentum_is_heavy_ball():
    model = gradrace.LogisticRegression()
    model.w, descent = [50.0], gradrace.GradientDescentOptimizer(model)
    descent.step([[1]], [0], alpha=0.1, beta=0.9)
    (before,) = model.w
    descent.step([[1]], [0], alpha=0.01, beta=0.9)
    assert before - model.w[0] == pytest.approx(0.1)


def test_inverse_sqrt_schedule():
    lengths = moves(1.0, 4, optimizer="gd", alpha=1, schedule="inverse_sqrt")
    np.testing.assert_allclose(lengths, np.arange(1, 5) ** -0.5)


def test_cosine_schedule():
    X, y = [[1], [-1]], [0, 1]
    run = gradrace.fit(X, y, optimizer="gd", alpha=1, init=[50], steps=4, schedule="cosine")
    np.testing.assert_allclose(-np.diff(run.losses), (1 + np.cos(np.pi * np.arange(4) / 4)) / 2)


@pytest.mark.parametrize(
    ("schedule", "after"),
    [("constant", [1, 1, 1]), ("inverse_sqrt", [1, 2**-0.5, 3**-0.5]), ("cosine", [1, 0.75, 0.25])],
)
def test_the_schedule_starts_after_the_warm_up(schedule, after):
    keys = {"alpha": 1, "init": [50], "steps": 7, "warmup": 4, "schedule": schedule}
    run = gradrace.fit([[1], [-1]], [0, 1], optimizer="gd", **keys)
    np.testing.assert_allclose(-np.diff(run.losses), [0.25, 0.5, 0.75, 1, *after])


@pytest.mark.parametrize("name", ["gd", "lbfgs"])
def test_clipping_shortens_only_a_longer_gradient(name):
    keys = {"optimizer": name, "alpha": 1}
    assert moves(4.0, 1, clip=0.5, **keys) == pytest.approx([0.5])
    assert moves(4.0, 1, clip=5, **keys) == moves(4.0, 1, **keys)


@pytest.mark.parametrize("name", ["newton_ls", "newton_cg", "lbfgs"])
def test_a_line_search_still_descends_to_the_optimum_when_clipped(cleveland, name):
    run = gradrace.fit(cleveland, optimizer=name, clip=0.05, steps=100)
    assert np.diff(run.losses).max() < 1e-12
    assert run.loss == pytest.approx(OPTIMUM, abs=1e-12)


def test_newton_overshoots_and_the_line_search_does_not():
    def run(optimizer, steps):
        return gradrace.fit([[1], [1]], [0, 1], optimizer=optimizer, init=[3], steps=steps)

    assert run("newton", 1).w == pytest.approx([-7], abs=0.05)
    assert run("newton", 1000).status == "diverged"
    assert run("newton_ls", 1000).loss == pytest.approx(np.log(2))


def test_newton_is_blind_to_units(cleveland):
    units = np.logspace(-6, 9, 14)
    run = gradrace.fit(cleveland.X * units, cleveland.y, optimizer="newton", init="zeros", steps=9)
    assert run.loss == pytest.approx(OPTIMUM, abs=1e-12)


def test_a_hessian_is_refused_on_a_network():
    with pytest.raises(ValueError, match="newton needs a Hessian"):
        gradrace.fit(gradrace.load("xor"), optimizer="newton")


def test_a_sweep_may_turn_clipping_off(cleveland):
    runs = gradrace.sweep(cleveland, clip=[None, 0.01, 99], optimizer="gd", steps=5).runs
    np.testing.assert_array_equal(runs["clip"], [np.nan, 0.01, 99])
    assert runs.loss[0] == runs.loss[2] < runs.loss[1]
