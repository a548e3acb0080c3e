"""Labels of many classes, and labels that are numbers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder

from gradrace.datasets import from_arrays, load, restore, save
from gradrace.datasets.matrix import split
from gradrace.errors import InputError


def frame(labels):
    return pd.DataFrame({"x": np.sin(range(len(labels))), "grade": labels})


@pytest.mark.parametrize("values", [[10, 2, 1], ["pear", "fig", "plum", "date"], list(range(26))])
def test_classes_are_numbered_as_scikit_learn_does(read, values):
    table, encoder = frame(values * 5), LabelEncoder().fit(values)
    for data in read(table.to_csv(index=False)), from_arrays(table[["x"]], table.grade):
        assert data.as_classes().y.tolist() == encoder.transform(table.grade).tolist()
        assert repr(data.classes) == repr(tuple(encoder.classes_.tolist()))
        assert any(f"{len(values)} classes, with rows" in line for line in data.audit["lines"])


@given(st.lists(st.integers(-3, 3), min_size=1) | st.lists(st.floats(-1e9, 1e9), min_size=1))
def test_an_array_gets_its_own_numbers_back(y):
    data = from_arrays(np.ones((len(y), 1)), y).as_numbers()
    assert (data.y.tolist(), data.classes) == (y, ())


@pytest.mark.parametrize("values", [[1, 2, 3], [-1, 1], [0.5, 7, 2e6], list(range(30, 90))])
def test_a_table_gets_its_own_numbers_back(values, tmp_path):
    save(load(frame(values * 5)), tmp_path / "data.npz")
    data = restore(tmp_path / "data.npz").as_numbers()
    assert [data.y.tolist(), data.y_test.tolist()] == train_test_split(
        values * 5, test_size=0.2, random_state=42
    )
    (line,) = (line for line in data.audit["lines"] if line.startswith("Label"))
    assert f"numbers from {min(values):g} to {max(values):g}" in line


def test_words_as_numbers():
    assert load(frame(["yes", "no"]), test_size=0).as_numbers().y.tolist() == [1, 0]
    assert load(frame([1, 2, 3]), positive=2, test_size=0).as_numbers().y.tolist() == [0, 1, 0]
    with pytest.raises(InputError, match=r"holds words.*model=logistic"):
        load(frame(list("abc") * 5)).as_numbers()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0.5, 1, 1.5] * 5, "a measurement.*model=least_squares"),
        (list(range(18, 80)) * 9, "a measurement.*model=least_squares"),
        ([0, 1, 2] * 5 + [3], r"single row of 3 \(row 1[56]\).*model=least_squares"),
        (["no", "yes"] * 5 + ["yse"], r"single row of 'yse' \(row 1[01]\)"),
    ],
)
def test_what_cannot_be_classes(labels, message):
    with pytest.raises(InputError, match=message):
        load(frame(labels)).as_classes()
    with pytest.raises(InputError, match=message):
        from_arrays(frame(labels)[["x"]], labels).as_classes()


def test_a_class_whose_rows_are_all_held_out():
    labels = np.arange(20) % 2
    labels[split(20, 0.2)[1]] = 2
    with pytest.raises(InputError, match=r"no training row of the class 2.*test_size"):
        load(frame(labels)).as_classes()
