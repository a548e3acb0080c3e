import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gradrace
from gradrace.datasets import from_arrays
from gradrace.datasets.matrix import split
from gradrace.errors import InputError

X = np.array([[1.0, 2.0], [3.0, 4.0], [5.0, np.inf]])
Y = [1, 0, 1]


def test_float64_is_used_as_given():
    data = from_arrays(X, Y)
    assert data.X is X
    assert (data.name, data.columns, data.X_test.shape) == ("your data", ("x1", "x2"), (0, 2))


@pytest.mark.parametrize(
    "convert", [np.ndarray.tolist, np.asfortranarray, np.float32, pd.DataFrame]
)
def test_other_forms_are_converted(convert):
    data = from_arrays(convert(X), convert(np.array([Y]).T))
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), Y)
    assert data.X.flags.c_contiguous
    assert data.X.dtype == data.y.dtype == np.float64


def test_a_frame_gives_its_names():
    frame = pd.DataFrame({"dose": [1.5, 2.0], "smoker": [True, False]})
    data = from_arrays(frame, pd.Series(["yes", "no"]))
    assert (data.columns, data.X.tolist()) == (("dose", "smoker"), [[1.5, 1], [2, 0]])
    assert "Label y: 'yes' as 1 (1 row, 50.0%); 'no' as 0 (1 row)." in data.audit["lines"]


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (-1, 1), (1, 2), (9, 10), ("no", "yes"), (False, True), ("nein", "ja")]
)
def test_label_codings(no, yes):
    assert from_arrays(X, [yes, no, yes]).y.tolist() == Y


@pytest.mark.parametrize("command", [gradrace.fit, gradrace.sweep, gradrace.compare])
@pytest.mark.parametrize("label", [0, 1.0, True, "yes"])
def test_one_class_is_refused(command, label):
    with pytest.raises(InputError, match="and nothing else"):
        command(np.eye(3), [label] * 3)


def test_a_split_that_leaves_one_class_is_refused():
    y = np.zeros(10)
    y[split(10, 0.2)[1]] = 1
    with pytest.raises(InputError, match="Lower test_size"):
        gradrace.fit(np.eye(10), y, test_size=0.2)


@pytest.mark.parametrize("index", [[2, 0, 1], [1, 2, 3], list("abc")])
@pytest.mark.parametrize("kind", [pd.Series, pd.DataFrame])
def test_rows_are_never_paired_against_their_index(index, kind):
    y = kind(Y, index=index)
    with pytest.raises(InputError, match=r"y\.loc\[X\.index\].*y\.to_numpy"):
        from_arrays(pd.DataFrame(X), y)
    assert from_arrays(pd.DataFrame(X, index=index), y).y.tolist() == Y
    assert from_arrays(pd.DataFrame(X), y.to_numpy()).y.tolist() == Y


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (X, [0, 1, 2], "0, 1, 2, with just a single row"),
        (X, [0.5, 1, np.inf], "infinite at index 2"),
        (X, [0.5, 1, np.nan], "missing .* index 2"),
        (X, [2, 2, 2], "2 and nothing else"),
        (X, [0, np.nan, 1], "missing .* index 1"),
        (X, ["a", "b", None], "missing .* index 2"),
        (X, [0, 1], "3 rows, but y has shape"),
        (X[:0], [], r"shape \(0, 2\)"),
        (X[:, 0], Y, "reshape"),
        ([[1, 2], [3]], [0, 1], "rows of one length"),
        (X.astype(complex), Y, "real numbers"),
        (np.ma.masked_invalid(X), Y, "masked"),
        (scipy.sparse.eye_array(3, dtype=complex), Y, "real numbers"),
        (pd.DataFrame({"city": list("abc")}), Y, r"gradrace\.load\(frame, label="),
    ],
)
def test_bad_arrays(X, y, message):
    with pytest.raises(InputError, match=message):
        from_arrays(X, y).as_classes()
