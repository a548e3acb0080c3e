"""Columns, labels, gaps and the audit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import scale

from gradrace.datasets import load
from gradrace.datasets.matrix import split
from gradrace.errors import InputError


def table(**columns):
    """Semicolon-separated text. Unless it is given, the label y alternates."""
    frame = pd.DataFrame(columns)
    return frame.assign(y=columns.get("y", frame.index % 2)).to_csv(sep=";", index=False)


def audit(data):
    return "\n".join(data.audit["lines"])


def labelled(labels):
    return table(x=np.arange(len(labels)) + 0.5, y=labels)


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-20", "3e2", "+.5"],
        ["1234,5", "-20", "300", "0,5"],
        ["1,234.5", "-20", "300", "0.5"],
        ["1.234,5", "-20", "300", "0,5"],
        ["1\xa0234,5", "−20", "300", "0,5"],
        ["$1,234.50", "($20)", "$300", "$0.50"],
        ["1234.5%", "20%-", "300%", "0.5 %"],
    ],
)
def test_numbers_as_people_write_them(read, cells):
    assert_allclose(read(table(x=cells)).X[:, 0], scale([1234.5, -20, 300, 0.5]))


def test_a_unit_in_every_cell(read):
    assert_allclose(read(table(x=[f"{i} kg" for i in range(20)])).X[:, 0], scale(range(20)))


@pytest.mark.parametrize(
    ("cell", "proof", "value"),
    [("1,500", "0.5", 1500), ("1,500", "0,5", 1.5), ("1.500", "0,5", 1500), ("1.500", "0.5", 1.5)],
)
def test_other_columns_settle_the_decimal_mark(read, cell, proof, value):
    data = read(table(x=[cell, "900", "20"], other=[proof, "2", "2"]))
    assert_allclose(data.X[:, 0], scale([value, 900, 20]))


@pytest.mark.parametrize(
    "cell", ["#DIV/0!", "about 5", "12%", "inf", "-Infinity", "1e999", "1,500", "1.500", "1.2.3"]
)
def test_one_odd_cell_is_named(read, cell):
    with pytest.raises(InputError, match=f"Column 'x' .*(row 4 has '{cell}'|'{cell}' in row 4)"):
        read(table(x=["100", "200", cell, "100", "200", "300"]))


def test_mixed_decimal_marks_are_refused(read):
    with pytest.raises(InputError, match=r"mixes .* row 4 has '2,5'"):
        read(table(x=["1.5", "3.5", "2,5", "4"]))


def test_a_scale_of_numbers_and_words_is_categories(read):
    data = read(table(children=["0", "1", "2", "3+"] * 5))
    assert data.columns == ("children=1", "children=2", "children=3+", "bias")
    assert "children has numbers and words" in audit(data)


def test_spellings_of_a_category_are_merged(read):
    data = read(table(city=["Bern", "bern ", "Bern", "Bern.", "Genève", "Gene\u0300ve", "None"]))
    assert data.columns == ("city=Genève", "city=None", "bias")
    assert "'bern' as 'Bern'" in audit(data)


def test_only_a_whole_number_is_the_same_level_with_a_decimal_zero(read):
    data = read(table(code=["7", "7.0", "E11", "E11.0", "E11"] * 5))
    assert data.columns == ("code=E11", "code=E11.0", "bias")


def test_columns_that_are_no_features_are_named(read):
    useless = {
        "name": ["Ana", "Ben", "Cy", "Di"],
        "patient_id": [17, 4, 9, 12],
        "seen": ["2024-01-31", "31/01/2024"] * 2,
        "blank": [""] * 4,
    }
    data = read(table(**useless, x=[1, 2, 3, 4], zero=[0] * 4, tenth=[0.1] * 4, copy=[1, 2, 3, 4]))
    assert data.columns == ("x", "zero", "tenth", "copy", "bias")
    assert_array_equal(data.X[:, 1:3], 0)
    assert all(f"): {name}." in audit(data) for name in useless)
    assert "Left out (an identifier or free text): name." in data.audit["lines"]


@pytest.mark.parametrize(
    "counter",
    [range(1, 41), range(40), range(40, 0, -1), range(501, 541), [*range(2, 41), 1]],
)
def test_a_column_that_counts_the_rows_is_left_out_whatever_its_name(read, counter):
    text = table(obs=counter, x=np.sin(range(40)))
    assert read(text).columns == ("x", "bias")
    assert read(text, drop="none").columns == ("obs", "x", "bias")


def test_a_count_is_a_feature_where_it_is_the_only_one_or_starts_again(read):
    assert read(table(hours=range(1, 21))).columns == ("hours", "bias")
    assert "visit" in read(table(visit=[*range(1, 11)] * 4, x=np.sin(range(40)))).columns


def test_codes_that_are_partly_digits_are_no_numbers(read):
    codes = [f"AB-{900 + i}" if i % 5 == 0 else str(31000 + 7 * i) for i in range(30)]
    assert read(table(ticket=codes, x=np.sin(range(30)))).columns == ("x", "bias")


def test_a_column_of_rare_levels_only_adds_nothing():
    random = np.random.default_rng(0)
    shops = [f"shop {i}" for i in random.integers(300, size=2000)]
    frame = pd.DataFrame({"shop": shops, "x": random.normal(size=2000), "y": [0, 1] * 1000})
    data = load(frame)
    assert data.columns == ("x", "bias")
    assert any("Rare levels pooled" in line for line in data.audit["lines"])


def test_a_likely_identifier_is_kept_with_a_warning(read):
    data = read(table(code=range(1000, 1180, 3)))
    assert data.columns == ("code", "bias")
    assert "drop=code" in audit(data)


def test_a_frame_of_many_types():
    columns = {
        "count": pd.array([1, None, 3, 4, 5], dtype="Int64"),
        "flag": [True, False, True, False, True],
        "grade": pd.Categorical([1, 2, 3, 1, 2]),
        "when": pd.date_range("2024-01-01", periods=5, tz="UTC"),
        "mixed": [1.5, 2, "2.5", 4, None],
        0: [True, False, False, True, True],
    }
    data = load(pd.DataFrame(columns), label=0, test_size=0, missing="drop")
    assert data.columns == ("count", "flag=False", "grade=3", "mixed", "bias")
    assert data.y.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        ("0", "1"),
        ("-1", "+1"),
        ("1", "2"),
        ("no", "yes"),
        ("False", "True"),
        ("-", "+"),
        ("not fraud", "fraud"),
        ("non-event", "event"),
        ("no_disease", "disease"),
        ("did not buy", "bought"),
        ("unpaid", "paid"),
        ("normal", "abnormal"),
        ("north", "south"),
    ],
)
def test_label_codings(read, no, yes):
    data = read(labelled([yes, no, f" {no.upper()}", yes.upper(), yes]))
    assert data.y.tolist() == [1, 0, 0, 1, 1]
    assert any("as 1 (3 rows, 60.0%)" in line for line in data.audit["lines"])


@pytest.mark.parametrize(
    ("labels", "positive", "y"),
    [
        (["no", "yes"], "NO", [1, 0]),
        (["no", "yes"], False, [1, 0]),
        (["0.0", "1.0", "2.0"], "1", [0, 1, 0]),
        (["0", "1", "2"], "[1,2,3,4]", [0, 1, 1]),
        (["0", "1", "2"], [0, 2.0], [1, 0, 1]),
        (["<=50K.", ">50K."], ">50K.", [0, 1]),
        (["a", "b", "[a,b]"], "[a,b]", [0, 0, 1]),
        (["a, b", "c", "d"], "a, b", [1, 0, 0]),
        (["a, b", "c", "d"], '["a, b", d]', [1, 0, 1]),
    ],
)
def test_positive(read, labels, positive, y):
    assert read(labelled(labels * 2), positive=positive).y.tolist() == y * 2


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a", "a", "a"], {}, "'a' and nothing else"),
        ([0, 1, 2, 0, 1], {}, r"single row of 2 \(row 4\).*positive="),
        (["a", "b", "c"], {"positive": "[a,d]"}, "'a', 'b', 'c', but no 'd'"),
        ([0, 1, "#REF!", 0], {"positive": 1}, "row 4 has '#REF!'"),
        ([0, 1, 0, 0, 0], {"test_size": 0.2}, "no training row of the class 1"),
    ],
)
def test_bad_labels(read, labels, options, message):
    with pytest.raises(InputError, match=message):
        read(labelled(labels), **options).as_classes()


@pytest.mark.parametrize(
    ("drop", "left"),
    [("a", 3), ("A ", 3), ("[a, b]", 2), (["a", "b", "c, d"], 1), ("c, d", 3), ("[a,b]", 3)],
)
def test_drop(read, drop, left):
    text = table(**{name: [1.5, 2.5, 3.5] for name in ("a", "b", "c, d", "[a,b]")})
    assert len(read(text, drop=drop).columns[:-1]) == left


def test_nothing_fitted_sees_a_test_row():
    frame = pd.DataFrame({"x": [np.nan, *range(9)], "c": list("aabbaabbaa"), "y": [0, 1] * 5})
    before = load(frame, missing="impute")
    frame.loc[split(10, 0.2)[1], ["x", "c"]] = [1e6, "new"]
    after = load(frame, missing="impute")
    assert_array_equal(after.X, before.X)
    assert after.X_test[:, 0].min() > 1e5


def test_gaps_are_dropped_or_filled(read):
    text = table(
        x=["1", "?", "2", "9", "-", "4"], c=["a", "a", "NA", "b", "a", "b"], y=[0, 1, 0, 1, 0, ""]
    )
    assert "Dropped 4 with gaps: rows 3, 4, 6, 7." in read(text, missing="drop").audit["lines"][0]
    filled = read(text, missing="impute")
    assert_allclose(filled.X[:, :2].T, [scale([1, 2, 2, 9, 2]), scale([0, 0, 0, 1, 0])])


def test_dropping_gaps_leaves_too_little(read):
    text = table(x=[1.5, 2, 3, 4], a=[1, "?", "?", "?"], b=[1, 2, "?", "?"])
    with pytest.raises(InputError, match=r"leaves 1 of 4.*drop=\[a,b\].*missing=impute"):
        read(text)


def test_rare_levels_of_a_column_with_many_are_pooled():
    shops = ["north"] * 200 + ["south"] * 100 + [f"stall {i // 2}" for i in range(120)]
    data = load(pd.DataFrame({"shop": shops, "y": [0, 1] * 210}), test_size=0)
    assert sorted(data.columns) == ["bias", "shop=(rare)", "shop=south"]
    assert (data.X[:, data.columns.index("shop=(rare)")] > 0).sum() == 120
    assert any("pooled" in line and "shop (60 of 62)" in line for line in data.audit["lines"])


def test_a_rare_level_among_few_keeps_its_column():
    shops = ["north"] * 200 + ["south"] * 199 + ["stall"]
    assert "shop=stall" in load(pd.DataFrame({"shop": shops, "y": [0, 1] * 200})).columns


def test_gaps_names_further_values(read):
    data = read(
        table(x=[-9, 50, 60, 70, 55, 65], c=[*"aab", "unknown", *"ba"]), gaps="[-9,unknown]"
    )
    assert "Gaps: x (1), c (1)." in audit(data)


def test_an_iterator_serves_as_a_list(read):
    text = table(a=[-9, 50, 60, 70, 55, 65], b=[1, -9, 2, 3, 4, 5])
    assert len(read(text, gaps=iter([-9])).y) == 4
    assert "age" not in load(drop=iter(["age"])).columns


def test_repeated_rows_are_counted(read):
    data = read(table(x=[*range(10)] * 3), test_size=0.5)
    train, test = split(30, 0.5)
    leaked = np.isin(test % 10, train % 10).sum()
    assert f"rows: 20. Test rows that also stand in training: {leaked} of 15." in audit(data)


def test_the_audit_of_a_wide_table_is_short(read, tmp_path):
    data = read(table(**{f"c{j}": [0.5, j, 2] for j in range(500)}))
    assert len(audit(data)) < 500
    assert str(tmp_path) not in str(data.audit)
