"""New rows are prepared as the training rows were, and classes keep the user's spelling."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from gradrace.datasets import from_arrays, load, restore, save
from gradrace.errors import InputError

TEXT = """\
name;price;dose;city;sick
Ana;1.200 €;1,5;Bern;yes
Ben;900,5 €;0,25;Basel;no
Cy;30 €;-9;Bern;no
Di;2.500 €;3,5;Genf;yes
Ed;45 €;8;Bern;yes
Flo;700 €;2,5;Basel;no
"""
RAW = pd.read_csv(io.StringIO(TEXT), sep=";")


@pytest.fixture
def data(read, tmp_path):
    save(read(TEXT, gaps=-9, missing="impute"), tmp_path / "data.npz")
    return restore(tmp_path / "data.npz")


def test_each_training_row_alone_comes_out_as_it_did(data):
    for i in range(len(RAW)):
        assert_array_equal(data.transform(RAW[i : i + 1]), data.X[i : i + 1])
    assert data.transform(RAW[:0]).shape == (0, 5)


def test_new_rows_equal_a_scikit_learn_pipeline(data):
    known = pd.DataFrame({"price": [1200, 900.5, 30, 2500, 45, 700], "city": RAW.city})
    known["dose"] = [1.5, 0.25, np.nan, 3.5, 8, 2.5]
    new = pd.DataFrame({"price": [5, 1e4], "dose": [np.nan, 1], "city": ["Genf", "Chur"]})
    encoder = make_column_transformer(
        (SimpleImputer(strategy="median"), ["price", "dose"]),
        (OneHotEncoder(categories=[["Basel", "Genf"]], handle_unknown="ignore"), ["city"]),
    )
    expected = make_pipeline(encoder, StandardScaler()).fit(known).transform(new)
    assert_allclose(data.transform(new), np.column_stack([expected, [1, 1]]))


@pytest.mark.parametrize(
    "rows",
    [
        RAW[["city", "dose", "price"]].assign(other=1).set_axis(list("fedcba")),
        RAW.rename(columns=str.upper).assign(CITY=RAW.city.str.lower()),
        RAW.to_dict("records"),
        RAW.to_numpy(),
        RAW.drop(columns="sick").to_numpy().tolist(),
    ],
)
def test_rows_in_other_forms(data, rows):
    assert_array_equal(data.transform(rows), data.X)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (RAW.drop(columns="dose"), "lack columns that training had: dose"),
        (RAW.assign(price="5 $"), r"'price' .* row 1 has '5 \$'"),
        (RAW.assign(dose="1.5"), "'dose' .* row 1 has '1.5'"),
        (RAW.assign(dose=np.inf), "too large"),
        ([[1, 2]], "need the table's 4 columns"),
        ("new.csv", "must be a DataFrame"),
    ],
)
def test_rows_that_do_not_fit(data, rows, message):
    with pytest.raises(InputError, match=message):
        data.transform(rows)


def test_numbered_columns_are_places_unless_training_had_those_names(read):
    frame = pd.DataFrame([[0, 1.5, 7, 3], [1, 2.5, 4, 9], [0, 0.5, 5, 1]])
    data = read(frame.to_csv(header=False, index=False), label="x1", drop="x4")
    assert_array_equal(data.transform(pd.DataFrame(frame[[1, 2, 3]].to_numpy())), data.X)
    data = load(frame[[3, 1, 2, 0]], test_size=0)
    assert_array_equal(data.transform(frame), data.X)


def test_gaps_are_filled_only_if_training_filled_them(read):
    with pytest.raises(InputError, match=r"'dose' has a gap in row 3.*impute"):
        read(TEXT, gaps=-9).transform(RAW)


def test_an_unseen_level_joins_the_rare_ones():
    shops = ["north"] * 200 + ["south"] * 100 + [f"stall {i // 2}" for i in range(120)]
    data = load(pd.DataFrame({"shop": shops, "y": [0, 1] * 210}), test_size=0)
    assert_array_equal(data.transform({"shop": ["new", "north"]}), data.X[[-1, 0]])


def test_arrays_and_generated_data():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    data = from_arrays(frame, [0, 1])
    assert_array_equal(data.transform(frame[["b", "a"]]), frame)
    assert_array_equal(data.transform([[5, 6]]), [[5, 6]])
    assert_array_equal(load("blobs").transform([[5, 6]]), [[5, 6, 1]])
    for rows, message in ((frame[["a"]], "lack"), ([[1]], "1 column,"), ([[1, np.nan]], "nan")):
        with pytest.raises(InputError, match=message):
            data.transform(rows)


@pytest.mark.parametrize(
    ("cells", "positive", "classes"),
    [
        (["Yes", "No", "yes ", "Yes"], None, ("No", "Yes")),
        (["Yes", "No"], "no", ("Yes", "No")),
        (["2", "4"], None, (2, 4)),
        (["1.0", "0.0"], None, (0.0, 1.0)),
        (["True", "False"], None, (False, True)),
        (["+1", "-1"], None, ("-1", "+1")),
        (["01", "02"], None, ("01", "02")),
        (["0", "1", "2"], [1, 2], ("0", "1, 2")),
    ],
)
def test_a_files_classes(read, tmp_path, cells, positive, classes):
    text = "x,y\n" + "".join(f"{i}.5,{cell}\n" for i, cell in enumerate(cells * 2))
    save(read(text, positive=positive), tmp_path / "data.npz")
    assert repr(restore(tmp_path / "data.npz").classes) == repr(classes)


@pytest.mark.parametrize(
    "classes", [(0, 1), (0.0, 1.0), (False, True), (-1, 1), ("0", "1"), (" no", " yes")]
)
@pytest.mark.parametrize("dtype", [None, object, "category"])
def test_classes_keep_their_type_in_python(classes, dtype):
    frame = pd.DataFrame({"x": [0.5, 2, 3], "y": pd.Series([*classes, classes[0]], dtype=dtype)})
    assert repr(load(frame[::-1], test_size=0).classes) == repr(classes)
    assert repr(from_arrays(frame[["x"]], frame.y).classes) == repr(classes)
