"""Tables with two plausible readings are asked about, and every key in a question settles it."""

import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from gradrace.errors import InputError

RANDOM = np.random.default_rng(0)
ROWS = 30
X = RANDOM.normal(size=ROWS).round(2)
AGE = RANDOM.integers(20, 80, ROWS)
Y = np.arange(ROWS) % 2
FLAG = np.arange(ROWS) // 3 % 2
FIRST = np.arange(ROWS) < 4  # the rows that hold an odd value
HALF = np.where(np.arange(ROWS) < 15, np.nan, X)
KEY = re.compile(r"""'\w+=(?:[^']|'"'"')*'|\b\w+=[^\s,]*[^\s,.]""")


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.fixture
def answers(read):
    """The dataset that each key of the question gives, once a shell has read that key."""

    def answers(content, **options):
        with pytest.raises(InputError) as question:
            read(content, **options)
        words = [shlex.split(key) for key in KEY.findall(str(question.value))]
        return {word: read(content, **options | dict([word.split("=", 1)])) for (word,) in words}

    return answers


@pytest.mark.parametrize(
    ("code", "values"), [(-9, AGE), (-999, 10 * X), (-99.9, X), (999, AGE), (99, AGE // 20)]
)
def test_a_code_that_stands_apart(answers, code, values):
    found = answers(csv(v=np.where(FIRST, code, values), y=Y))
    assert {key: len(data.y) for key, data in found.items()} == {
        f"gaps={code}": 26,
        "gaps=none": 30,
    }


def test_every_code_is_asked_about_at_once(answers):
    found = answers(csv(a=np.where(FIRST, -9, AGE), b=np.where(FIRST[::-1], 9999, AGE), y=Y))
    assert len(found["gaps=[-9,9999]"].y) == 22


def test_a_code_in_the_label_is_not_taken_for_a_class(answers):
    assert len(answers(csv(x=X, y=np.where(FIRST, -9, Y)), positive=1)["gaps=-9"].y) == 26


@pytest.mark.parametrize(
    "values",
    [
        np.arange(ROWS) % 19 - 9,
        np.where(FIRST, 99, AGE),
        np.where(FIRST, -1, AGE),
        np.where(FIRST, 99999, 500 * AGE),
        np.where(FIRST, "NA", np.where(FLAG, "TRUE", "FALSE")),
    ],
    ids=["degrees", "old age", "never", "capped", "R's gaps"],
)
def test_values_that_belong_to_their_column_are_not_asked_about(read, values):
    assert len(read(csv(v=values, y=Y)).y) >= 26


@pytest.mark.parametrize("others", [("FR", "DE"), ("EMEA", "APAC")])
def test_na_among_codes(answers, others):
    found = answers(csv(place=np.where(FIRST, "NA", np.where(FLAG, *others)), y=Y))
    assert len(found["gaps=NA"].y) == 26
    assert "place=NA" in found["gaps=none"].columns


@pytest.mark.parametrize("name", ["target", "Class", "y", "Outcome (30 days)", "Ana's $label"])
def test_a_label_that_is_not_last(answers, name):
    found = answers(csv(**{name: Y}, x=X, smoker=FLAG))
    assert found[f"label={name}"].y.tolist() == Y.tolist()
    assert found["label=smoker"].y.tolist() == FLAG.tolist()


@pytest.mark.parametrize("name", ["diagnosis", "works", "null"])
def test_a_last_column_that_is_a_measurement(read, name):
    text = csv(**{name: np.where(Y, "M", "B")}, age=AGE, x=X)
    with pytest.raises(InputError, match=f"(?i)label={name}"):
        read(text).as_classes()
    assert read(text, label="x").as_numbers().y.tolist() == X.tolist()


@pytest.mark.parametrize(("name", "label"), [("class", AGE % 3), ("y", AGE)])
def test_a_label_of_many_values_that_is_not_last(answers, name, label):
    found = answers(csv(**{name: label}, dose=X))
    assert found[f"label={name}"].as_numbers().y.tolist() == label.tolist()
    assert found["label=dose"].y.tolist() == X.tolist()


def test_features_may_be_called_y_or_class(read):
    assert read(csv(x=X, y=AGE, **{"class": AGE % 3}, sick=Y)).columns == (
        "x",
        "y",
        "class",
        "bias",
    )


@pytest.mark.parametrize(
    "labels",
    [
        ["yes", "no"] * 14 + ["yse"] * 2,
        ["a, b", "it's"] * 14 + ["z"] * 2,
        ["none", "some"] * 14 + ["soem"] * 2,
        ["yes", "no", "6"] * 10,
        ["yes", "no", "Y", "N", "no"] * 6,
        ["yes", "no", "true", "false", "no"] * 6,
        ["setosa", "versicolor"] * 12 + ["virginica"] * 4 + ["versicolour"] * 2,
        ["red", "green", "blue"] * 9 + ["Kind"] * 3,
    ],
)
def test_a_slip_in_the_label_is_no_further_class(answers, labels):
    found = answers(csv(x=X, kind=labels), label="kind")
    assert [len(data.classes) for data in found.values()] == [len(set(labels)), 2, 2]


@pytest.mark.parametrize("labels", [[0, 1] * 14 + [2, 2], [1, 2, 1, 2, 9] * 6])
def test_an_odd_number_in_the_label_is_doubted_only_as_a_class(read, labels):
    text = csv(x=X, y=labels)
    with pytest.raises(InputError, match=r"may be a slip.*positive=none"):
        read(text).as_classes()
    assert read(text).as_numbers().y.tolist() == labels
    assert len(read(text, positive="none").as_classes().classes) == 3


@pytest.mark.parametrize(
    "counts",
    [
        {"A": 40, "B": 10, "AB": 4, "O": 45},
        {"type 1": 50, "type 2": 40, "type 3": 4},
        {"none": 15, "soft": 5, "hard": 4},
        {"cp": 143, "im": 77, "imS": 2, "om": 20, "omL": 5},
        {"-1": 30, "0": 10, "1": 30},
    ],
)
def test_real_classes_are_not_asked_about(read, counts):
    labels = np.repeat(list(counts), list(counts.values()))
    data = read(csv(x=np.sin(range(len(labels))), y=labels)).as_classes()
    assert [str(data.classes[int(k)]) for k in data.y] == labels.tolist()


@pytest.mark.parametrize("gap", ["unknown", "-", "-9"])
def test_a_gap_in_the_label_is_no_further_class(answers, gap):
    known = Y if gap == "-9" else np.where(Y, "yes", "no")
    found = answers(csv(x=X, y=np.where(FIRST, gap, known)))
    assert [len(data.classes) for data in found.values()] == [2, 3]


def test_dropping_one_class_of_several(answers):
    kind = np.where(FIRST, "a", np.where(Y, "b", "c"))
    found = answers(csv(x=X, lab=np.where(FIRST, np.nan, X), y=kind))
    assert [data.classes for data in found.values()] == [tuple("abc"), tuple("abc"), tuple("bc")]
    assert found["missing=drop"].y.tolist() == (1 - Y[4:]).tolist()


@pytest.mark.parametrize("name", ["lab", "size, cm", 'it\'s "so"', "$(date) *"])
def test_most_rows_dropped(answers, name):
    found = answers(csv(age=AGE, x=X, **{name: HALF}, y=Y), drop="age")
    assert [data.X.shape for data in found.values()] == [(30, 2), (30, 3), (15, 3)]
    assert list(found)[1:] == ["missing=impute", "missing=drop"]


def test_a_third_of_the_rows_may_go(read):
    assert len(read(csv(x=np.where(np.arange(ROWS) < 10, np.nan, X), y=Y)).y) == 20


def test_dropping_a_whole_class_is_never_offered(answers):
    found = answers(csv(x=X, lab=np.where(Y, np.nan, X), y=Y), missing="drop")
    assert list(found) == ["drop=lab", "missing=impute"]


def test_a_first_row_that_counts_the_columns(answers):
    found = answers("0,1,2\n" + "".join(f"{age},{age % 7},{age % 2 * 2}\n" for age in AGE))
    assert {key: len(data.y) for key, data in found.items()} == {"label=2": 30, "label=x3": 31}


def test_several_tables_in_a_workbook(answers):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        for name, rows in (("Wave 1", 10), ("2024", 20)):
            pd.DataFrame({"x": X, "y": Y})[:rows].to_excel(book, sheet_name=name, index=False)
    found = answers(content.getvalue())
    assert {key: len(data.y) for key, data in found.items()} == {
        "sheet=Wave 1": 10,
        "sheet=2024": 20,
    }
