import pickle
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

import gradrace
from gradrace.optimizers.catalog import resolve

HEAD = """\
import numpy as np, gradrace
calls = []
@gradrace.optimizer()
def own(f, w, m, alpha=0.1):
    g = f.grad(w)
"""  # the body starts on line 6


@pytest.fixture
def rule(tmp_path):
    def write(body, before=""):
        lines = "".join(f"    {line}\n" for line in body.split(";"))
        (tmp_path / "own.py").write_text(HEAD + lines + before)
        return tmp_path / "own.py"

    return write


def test_the_example_is_lion(cleveland, root):
    X, y, w, m = cleveland.X, cleveland.y, np.zeros(14), 0
    for _ in range(50):
        g = X.T @ (expit(X @ w) - y) / len(y)
        w, m = w - 0.003 * np.sign(0.9 * m + 0.1 * g), 0.99 * m + 0.01 * g
    keys = {"batch_size": "full", "init": "zeros", "steps": 50}
    np.testing.assert_allclose(
        gradrace.fit(X, y, root / "examples/lion.py", **keys).w, w, atol=1e-12
    )


def test_a_lone_own_optimizer_races_all(cleveland, root, quick):
    race = gradrace.compare(cleveland, optimizer=root / "examples/lion.py", **quick)
    assert race.ranking.optimizer.nunique() == 12
    assert race.ranking.compiled.all()


@pytest.mark.parametrize(
    ("body", "after"),
    [
        ("return w - {} * alpha * g, m", ""),
        ("return w - RATE * alpha * g, m", "RATE = {}"),
        ("return w - scaled(alpha * g), m", "def scaled(x): return {} * x[:]"),
    ],
)
def test_an_edit_takes_effect(cleveland, rule, body, after, caplog):
    for rate in (1, 2):
        ours = gradrace.fit(cleveland, optimizer=rule(body.format(rate), after.format(rate)))
        assert ours.loss == pytest.approx(gradrace.fit(cleveland, None, "gd", alpha=rate / 10).loss)
    assert "uncompiled" not in caplog.text


def test_state_may_be_the_old_weights(cleveland, rule):
    own = rule("return w - alpha * g + 0.5 * (w - m), w")
    ours = gradrace.fit(cleveland, optimizer=own, init="zeros", steps=9)
    theirs = gradrace.fit(cleveland, optimizer="gd", beta=0.5, init="zeros", steps=9)
    np.testing.assert_allclose(ours.w, theirs.w)


def test_noise_follows_the_seed(cleveland, rule):
    own = rule("return w - alpha * g + 1e-3 * np.random.randn(w.size), m")
    runs = gradrace.sweep(cleveland, optimizer=own, init="zeros", seed=[0, 1]).runs
    assert runs.loss[0] != runs.loss[1]
    assert gradrace.fit(cleveland, optimizer=own, init="zeros", seed=1).loss == runs.loss[1]


def test_what_numba_refuses_runs_uncompiled_and_unranked(cleveland, rule, quick, caplog):
    own = rule("import fractions;return w - alpha * float(fractions.Fraction(1)) * g, m")
    race = gradrace.compare(cleveland, optimizer=[own, "gd"], **quick)
    assert "runs uncompiled" in caplog.text
    assert race.verdict["seconds"].endswith("Not ranked, because it ran uncompiled: own.")
    losses = race.ranking.query("setting == 'default'").loss
    assert losses.iloc[0] == pytest.approx(losses.iloc[1])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return w[1:], m", r"line 6: .*shape \(13,\), not \(14,\)"),
        ("return w - alpha * g", "line 6: .*must return exactly this: w, m"),
        ("g[99] = 0;return w - g, m", "line 6: IndexError"),
        ("step = np.sqrt(g);return w - step, m", "line 6: .*NaN"),
        ("return w * np.nan, m", "line 6: .*NaN"),
        ("calls.append(1);return w - g / len(calls), m", "line 6: .*carried between runs"),
        ("return w - f.solve(f.hessian(w), g.reshape(-1, 1)), m", "line 6: .*a vector"),
        ("return w -", "line 6: SyntaxError"),
        ("return w - gradient, m", "line 6: NameError"),
    ],
)
def test_a_fault_is_reported_at_its_line(cleveland, rule, body, message):
    with pytest.raises(ValueError, match=f"own.py, {message}"):
        gradrace.compare(cleveland, optimizer=rule(body))


def test_a_late_index_error_is_caught_in_compiled_code(cleveland):
    @gradrace.optimizer()
    def late(f, w, t, alpha=0.1):
        return w - alpha * f.grad(w)[t]

    with pytest.raises(ValueError, match=r"line \d+: IndexError: index 14"):
        gradrace.fit(cleveland, optimizer=late)


def in_python(rule, data, steps):
    """The rule's weights, by a loop that shares nothing with gradrace's."""
    f = SimpleNamespace(grad=lambda w: data.X.T @ (expit(data.X @ w) - data.y) / len(data.y))
    w, count = np.zeros(14), 0
    np.random.seed(0)  # noqa: NPY002
    for t in range(1, steps + 1):
        w, count = rule(f, w, t, count, 0.1)
    return w


@pytest.fixture
def scaled_late(tmp_path):
    """Writes a rule whose step, from update 21 on, is scaled by an expression on line 3."""

    def write(expression):
        (tmp_path / "own.py").write_text(
            "import math, numpy as np, gradrace\n"
            "def scale(g, w, t, count):\n"
            f"    return {expression}\n"
            "@gradrace.optimizer\n"
            "def own(f, w, t, count: int, alpha=0.1):\n"
            "    g = f.grad(w) + 1e-3 * np.random.randn(w.size)\n"
            "    if count >= 20:\n"
            "        g = g * scale(g, w, t, count)\n"
            "    return w - alpha * g, count + 1\n"
        )
        return resolve(tmp_path / "own.py")

    return write


@pytest.mark.parametrize(
    ("expression", "compiles"),
    [
        ("2 ** -(count // 10)", False),
        ("t**-1", False),
        ("pow(t, -1)", False),
        ("10**t / 10 ** (t + 1)", False),
        ("1 / (1 << 3 * t)", False),
        ("(g > 0) + (w > 0)", False),
        ("np.add(g > 0, w > 0) * 0.5", False),
        ("(g[0] != 0) + (w[0] != 0)", False),
        ("(t > 0) + (count > 0)", False),
        ("-~(t > 0)", False),
        ("(np.float32(1) + 1e-8 - 1) * 1e8", False),
        ("2.0**-count + t**2 / (t * t + count % 7) + 1.0 * (g > 0) + ~(w > 0) * (g > 0)", True),
    ],
)
def test_a_rule_gives_pythons_numbers(cleveland, scaled_late, caplog, expression, compiles):
    own = scaled_late(expression)
    ours = gradrace.fit(cleveland, optimizer=own, init="zeros", steps=30, seed=0)
    np.testing.assert_allclose(ours.w, in_python(own.rule, cleveland, 30), rtol=1e-9)
    assert ("uncompiled" not in caplog.text) if compiles else ("own.py, line 3" in caplog.text)


@pytest.mark.parametrize(
    "expression", ["t**15 / 1e20", "t * 10**18 % 7", "math.floor(t * 1e18) / 1e20", "1 // (t - 25)"]
)
def test_an_integer_that_goes_wrong_is_an_error_at_its_line(cleveland, scaled_late, expression):
    with pytest.raises(ValueError, match=r"own\.py, line 3: .*(64 bits|ZeroDivision)"):
        gradrace.fit(cleveland, optimizer=scaled_late(expression), steps=30)


def test_an_array_of_integers_never_wraps_around(cleveland, scaled_late):
    own = scaled_late("1e-19 * (np.arange(14) * t * 2 * 10**16)")  # which fits up to t = 35
    ours = gradrace.fit(cleveland, optimizer=own, init="zeros", steps=35, seed=0)
    np.testing.assert_allclose(ours.w, in_python(own.rule, cleveland, 35), rtol=1e-9)
    with pytest.raises(ValueError, match=r"own\.py, line 3: .*64 bits"):
        gradrace.fit(cleveland, optimizer=own, steps=36)


def test_an_update_in_place_may_overlap_and_a_loop_may_set_a_variable(cleveland, caplog):
    @gradrace.optimizer
    def smoothed(f, w, t, count: int, alpha=0.1):
        for _ in range(2):
            g = f.grad(w)
        g[1:] += g[:-1]
        g /= 2 + g * g
        w -= alpha * g
        return w, count

    ours = gradrace.fit(cleveland, optimizer=smoothed, init="zeros", steps=30)
    np.testing.assert_allclose(ours.w, in_python(smoothed.rule, cleveland, 30), rtol=1e-9)
    assert "uncompiled" not in caplog.text


def test_a_variable_that_is_unset_late_is_an_error(cleveland):
    @gradrace.optimizer
    def warm_up(f, w, t, alpha=0.1):
        if t < 20:
            rate = alpha * t / 20
        return w - rate * f.grad(w)

    with pytest.raises(ValueError, match=r"line \d+: .*rate"):
        gradrace.fit(cleveland, optimizer=warm_up, steps=30)


def test_integer_state_is_never_rounded(cleveland):
    @gradrace.optimizer
    def tripling(f, w, count: int, alpha=0.1):
        return w - alpha * (count % 2) * f.grad(w), 3 * count + 1

    with pytest.raises(ValueError, match=r"line \d+: .*within 2\*\*53"):
        gradrace.fit(cleveland, optimizer=tripling, steps=37)


def test_a_rule_may_call_a_cached_function(cleveland, rule):
    cached = "import functools\n@functools.cache\ndef two(n): return two(n - 1) if n else 2"
    own = resolve(rule("return w - two(3) * alpha * g, m", cached))
    expected = gradrace.fit(cleveland, None, "gd", alpha=0.2, steps=5).loss
    sent_step = replace(own, rule=pickle.loads(pickle.dumps(own.step)).rule)
    for each in (own, pickle.loads(pickle.dumps(own)), sent_step):
        assert gradrace.fit(cleveland, optimizer=each, steps=5).loss == pytest.approx(expected)


@pytest.mark.parametrize("line", ["from late import rate", "import late;rate = late.rate"])
def test_an_edit_to_a_module_imported_inside_is_noticed(cleveland, rule, tmp_path, line):
    own = rule(f"{line};return w - rate() * g, m")
    for rate in (0.1, 0.2):
        (tmp_path / "late.py").write_text(f"def rate(): return {rate}")
        sent = pickle.loads(pickle.dumps(resolve(own)))
        ours = gradrace.fit(cleveland, optimizer=sent, steps=5)
        assert ours.loss == pytest.approx(
            gradrace.fit(cleveland, None, "gd", alpha=rate, steps=5).loss
        )
        for _ in range(2):
            with pytest.raises(ValueError, match="in: code") if rate == 0.2 else nullcontext():
                gradrace.sweep(cleveland, optimizer=own, steps=5, out=tmp_path / "out")


def test_an_edit_to_a_neighbour_or_a_class_is_noticed(cleveland, rule, tmp_path):
    own = rule("return w - alpha * Scale()(g), m", "from neighbour import Scale")
    for rate in (1, 2):
        source = f"class Scale:\n    def __call__(self, g): return {rate} * g"
        (tmp_path / "neighbour.py").write_text(source)
        ours, theirs = (
            gradrace.fit(cleveland, optimizer=o, alpha=alpha, steps=5).loss
            for o, alpha in ((own, 0.1), ("gd", rate / 10))
        )
        assert ours == pytest.approx(theirs)
        with pytest.raises(ValueError, match="differ in: code") if rate == 2 else nullcontext():
            gradrace.sweep(cleveland, optimizer=own, steps=5, out=tmp_path / "out")


def test_other_ways_to_write_a_rule_compile_and_pickle(cleveland, quick, caplog):
    @gradrace.optimizer(tune={"inner": (1, 4)})
    def adam(f, w, count: int, *, alpha=0.1, inner=2, capped=True):
        for _ in range(inner):
            g = f.grad(w)
            w = w - alpha * (np.minimum(g, np.inf) if capped else g)
        return w, count + 1

    saved = pickle.loads(pickle.dumps(adam))
    ours, theirs = (
        gradrace.fit(cleveland, None, saved, steps=4),
        gradrace.fit(cleveland, None, "gd"),
    )
    assert ours.loss == pytest.approx(theirs.losses[8])
    trials = gradrace.compare(cleveland, optimizer=[adam, "adam"], **quick).trials
    assert set(trials.query("optimizer == 'own_adam'").inner) <= {1, 2, 3, 4}
    assert "uncompiled" not in caplog.text
    with pytest.raises(ValueError, match="whole number"):
        gradrace.fit(cleveland, optimizer=adam, inner=2.9)
