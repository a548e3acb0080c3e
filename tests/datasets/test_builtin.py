import json
import subprocess
import sys

import numpy as np
import pytest
import sklearn.datasets
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from gradrace.datasets import cleveland, download, load, restore, save
from gradrace.errors import InputError


def test_cleveland_is_the_posts_problem():
    data = load()
    assert (data.name, data.threshold) == ("Cleveland", 0.36)
    assert (data.X.shape, data.X_test.shape) == ((237, 14), (60, 14))
    assert (data.y.sum(), data.y_test.sum()) == (113, 24)
    assert (data.columns[0], data.columns[-1]) == ("age", "bias")
    assert (data.audit["rows_read"], data.audit["rows_kept"]) == (303, 297)
    assert data.audit["sha256"] == cleveland.SHA256
    assert data.X.flags.c_contiguous
    assert data.X_test.flags.c_contiguous


@pytest.mark.parametrize("scale_on", ["train", "all"])
@pytest.mark.parametrize("test_size", [0.2, 0.01, 1 / 3, 0.9])
def test_split_and_scaling_equal_scikit_learn(test_size, scale_on):
    raw = np.genfromtxt(cleveland.PACKAGED, delimiter=",")
    raw = raw[~np.isnan(raw).any(axis=1)]
    X, y = raw[:, :-1], raw[:, -1] > 0
    train, test, y_train, y_test = train_test_split(X, y, test_size=test_size, random_state=42)
    scaler = StandardScaler().fit(X if scale_on == "all" else train)
    data = load(test_size=test_size, scale_on=scale_on)
    assert_allclose(data.X[:, :-1], scaler.transform(train), atol=1e-13)
    assert_allclose(data.X_test[:, :-1], scaler.transform(test), atol=1e-13)
    assert_array_equal(data.X[:, -1], 1)
    assert_array_equal(data.y, y_train)
    assert_array_equal(data.y_test, y_test)


@pytest.mark.parametrize(
    ("options", "threshold"),
    [
        ({"scale_on": "all"}, 0.36),
        ({"drop": "[]"}, 0.36),
        ({"drop": "age"}, None),
        ({"label": "sex"}, None),
        ({"positive": "[3,4]"}, None),
        ({"missing": "impute"}, None),
        ({"test_size": 0}, None),
    ],
)
def test_only_the_posts_problem_has_its_threshold(options, threshold):
    assert load(**options).threshold == threshold


def test_a_copy_is_known_by_its_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "packaged" in download(tmp_path / "raw" / "heart.csv")
    copy = load("~/raw/heart.csv")
    assert (copy.name, copy.threshold, copy.audit) == ("Cleveland", 0.36, load().audit)


def test_data_that_needs_no_preparing_imports_nothing_for_it(tmp_path):
    save(load(), tmp_path / "data.npz")
    code = """
import pathlib, sys
from gradrace.datasets import from_arrays, load, matrix, restore
load(), load("blobs"), load("xor"), from_arrays([[1], [2]], [0, 1]), matrix.split(5, 0)
data = restore(pathlib.Path("data.npz"))
assert not {"pandas", "pyarrow"} & set(sys.modules)
data.transform([[1] * 13])
assert not {"chardet", "pooch", "scipy", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)


@pytest.mark.parametrize(
    ("name", "classes"), [("digits", 10), ("diabetes", 0), ("breast_cancer", 2)]
)
def test_scikit_learns_data(name, classes):
    X, y = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True)
    data = load(name, test_size=0)
    assert_allclose(data.X[:, :-1], StandardScaler().fit_transform(X), atol=1e-10)
    assert_array_equal(data.y, y)
    assert len(data.classes) == classes


def test_a_damaged_or_unwritable_cache_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)
    expected = vars(load())
    (file,) = tmp_path.glob("gradrace/data/*")
    content = file.read_bytes()
    np.testing.assert_equal(vars(load()), expected)
    for place in (3, 200, len(content) // 2, len(content) - 30):
        file.write_bytes(content[:place] + b"\xff" + content[place + 1 :])
        np.testing.assert_equal(vars(load()), expected)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: file / name)
    np.testing.assert_equal(vars(load()), expected)


def test_blobs():
    data = load("blobs")
    assert (data.X.shape, len(data.X_test)) == ((300, 3), 0)
    assert_array_equal(data.X, load("blobs", test_size=0).X)
    assert_array_equal(data.X[:, -1], 1)
    assert (data.X[:, :2] - data.y[:, None]).std() == pytest.approx(0.2, abs=0.02)


def test_xor():
    data = load("xor")
    assert data.X.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert (data.y.tolist(), data.hidden) == ([0, 1, 1, 0], (5, 5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": "clevland"}, "no such file. Give cleveland"),
        ({"data": "."}, "a folder"),
        ({"data": 3}, "cannot be of type int"),
        ({"data": "xor", "drop": "x1"}, "takes no drop"),
        ({"missing": "impote"}, "Did you mean 'impute'"),
        ({"scale_on": "test"}, "train, all"),
        ({"test_size": 1}, "from 0"),
        ({"test_size": "abc"}, "from 0"),
        ({"test_size": float("nan")}, "from 0"),
        ({"test_size": 0.999}, "Lower test_size"),
        ({"label": ["age"]}, "one column"),
        ({"label": "sx"}, "Did you mean 'sex'"),
        ({"drop": "[age,nope]"}, "drop names 'nope'"),
        ({"label": "num", "drop": "num"}, "includes the label"),
        ({"positive": 7}, "matches none"),
        ({"positive": [0, 1, 2, 3, 4]}, "matches all"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        load(**options)


@pytest.mark.parametrize("name", ["cleveland", "xor"])
def test_saving_loses_nothing_and_repeats_exactly(name, tmp_path, monkeypatch):
    data = load(name)
    save(data, tmp_path / "a.npz")
    monkeypatch.setattr("time.time", lambda: 2e9)
    save(load(name), tmp_path / "b.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    np.testing.assert_equal(vars(restore(tmp_path / "a.npz")), vars(data))
    assert json.loads(json.dumps(data.audit)) == data.audit


@pytest.mark.parametrize("length", [0, 10, 5000])
def test_a_cut_file_is_refused(length, tmp_path):
    path = tmp_path / "data.npz"
    save(load(), path)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="damaged"):
        restore(path)
