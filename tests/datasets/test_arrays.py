import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from gradrace.datasets import from_arrays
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
    assert "Label: 'no' as 0, 'yes' as 1." in data.audit["lines"]


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (-1, 1), (1, 2), (9, 10), ("no", "yes"), (False, True), ("nein", "ja")]
)
def test_label_codings(no, yes):
    assert from_arrays(X, [yes, no, yes]).y.tolist() == Y


@pytest.mark.parametrize("label", [0, 1])
def test_a_single_row(label):
    assert from_arrays([[1000]], [label]).y.tolist() == [label]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (X, [0, 1, 2], "0, 1, 2: 3 values"),
        (X, [2, 2, 2], "2 and nothing else"),
        (X, [0, np.nan, 1], "missing .* index 1"),
        (X, ["a", "b", None], "missing .* index 2"),
        (X, [0, 1], "3 rows, but y has shape"),
        (X[:0], [], r"shape \(0, 2\)"),
        (X[:, 0], Y, "reshape"),
        ([[1, 2], [3]], [0, 1], "rows of one length"),
        (X.astype(complex), Y, "real numbers"),
        (np.ma.masked_invalid(X), Y, "masked"),
        (scipy.sparse.eye_array(3), Y, "toarray"),
        (pd.DataFrame({"city": list("abc")}), Y, r"gradrace\.load\(frame, label="),
    ],
)
def test_bad_arrays(X, y, message):
    with pytest.raises(InputError, match=message):
        from_arrays(X, y)
