"""Workbooks, ARFF, npz and LIBSVM, and that no bytes at all end in a traceback."""

import bz2
import contextlib
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from gradrace.errors import InputError

X = np.array([[0.5, 0, 3], [0, 0, 0], [-2, 1.5, 0], [4, 0, 1], [1, 2, 7], [0, 3, 0]])
Y = np.array([1, 0, 0, 1, 1, 0])
ROWS = [["a", "b", "c", "y"], *np.column_stack([X, Y]).tolist()]
LIBSVM = "# made up\n+1 1:0.5 3:3\n-1\n-1 1:-2 2:1.5\n+1 1:4 3:1\n+1 1:1 2:2 3:7 \n-1 2:3\n"
ARFF = """\
% A comment, with commas, above
@RELATION 'a trial'
@attribute 'dose, mg' integer
@attribute grade {1,2,3}
@attribute seen date "yyyy-MM-dd"
@attribute place {NA,EU}
@attribute état {'not ill',ill}
@data
1.5,1,2024-01-01,NA,ill
2,1,2024-01-02,EU,'not ill'
% and one between
?,2,2024-01-03,EU,ill
4,2,2024-01-04,EU,'not ill'
{0 5, 1 3, 2 2024-01-05, 4 ill}
"""


def npz(**arrays):
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


def xlsx(sheets, hidden=(), merged=()):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(content)
    return content.getvalue()


def test_a_hidden_sheet_is_read_only_by_name(read):
    content = xlsx({"Old": ROWS + ROWS[1:], "New": ROWS}, hidden=["Old"])
    assert len(read(content).y) == 6
    assert len(read(content, sheet="old").y) == 12
    with pytest.raises(InputError, match="Unknown sheet 'Nwe'"):
        read(content, sheet="Nwe")


def test_each_row_has_its_merged_cells_value(read):
    rows = [["A trial"], ["site", "x", "y"]]
    rows += [[site, i + 0.5, i % 2] for i, site in enumerate("AAAABB")]
    merged = read(xlsx({"Trial": rows}, merged=["A1:C1", "A3:A6", "A7:A8"]))
    assert merged.columns == ("site=B", "x", "bias")
    assert_allclose(merged.X[:, 0], scale([0, 0, 0, 0, 1, 1]))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_arff_keeps_its_names_and_types(read, end):
    data = read(ARFF.replace("\n", end))
    assert data.columns == ("dose, mg", "grade=2", "grade=3", "place=NA", "bias")
    assert_allclose(data.X[:, 0], scale([1.5, 2, 4, 5]))
    assert (data.classes, data.y.tolist()) == (("not ill", "ill"), [1, 0, 0, 1])


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X, "y": Y},
        {"target": Y, "data": X.astype(">f4"), "weight": Y + 0.5, "names": ["a", "b", "c"]},
        {"arr_0": X, "arr_1": np.where(Y, "yes", "no")[:, None]},
        {"X": X, "x1": Y},
        {"table": np.column_stack([X, Y])},
        {"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "y": Y > 0},
    ],
)
def test_npz(read, arrays):
    data = read(npz(**arrays))
    assert_allclose(data.X[:, :-1], scale(X), atol=1e-12)
    assert_array_equal(data.y, Y)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
def test_libsvm_is_unscaled_with_a_bias(read, pack):
    data = read(pack(LIBSVM.encode()), test_size=0.3)
    parts = train_test_split(np.column_stack([X, [1] * 6]), Y, test_size=0.3, random_state=42)
    np.testing.assert_equal([data.X.toarray(), data.X_test.toarray(), data.y, data.y_test], parts)
    assert data.classes == (-1, 1)
    assert_array_equal(data.transform(X[:1]).toarray(), [[0.5, 0, 3, 1]])


@pytest.mark.parametrize(
    "row", ["{0}.5,{1},2024-01-01 12:3{0}", "{0}.5 {1} 12:30", "{0} 12:30 {1}"]
)
def test_a_table_with_times_is_not_libsvm(read, row):
    text = "\n".join(row.format(i, i % 2) for i in range(6))
    assert read(text, label="x3" if row.endswith("{1}") else "x2").columns == ("x1", "bias")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (LIBSVM + "+1 3:1 1:1\n", {}, "not a readable LIBSVM"),
        ("+1 1;2 2:1\n" + "-1 1:4 2:1\n+1 1:4 2:3\n" * 3, {}, "not a readable LIBSVM"),
        (LIBSVM + "+1 1:nan\n", {}, "nan or inf"),
        (LIBSVM + "2 1:1\n", {}, "single row of 2.*positive=2"),
        (LIBSVM, {"drop": "x1"}, "takes no drop"),
        (ARFF + "1,4%,2024-01-06,EU,ill\n", {}, "not a readable ARFF.*line 15"),
        (npz(X=X, y=Y.astype(object)), {}, "not a readable npz"),
        (npz(X=X, y=Y[1:]), {}, r"X \(6, 3\), y \(5,\)"),
        (npz(X=X, y=Y, X_test=X, y_test=Y), {}, "Save one matrix"),
        (npz(X=X, sick=Y, dead=Y), {}, "label=sick or label=dead"),
        (npz(format="csr", shape=[1, 1], data=[1], indices=[0], indptr=[0, 1]), {}, "no labels"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_a_format_cannot_give_is_refused(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options).as_classes()


FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0]).assign(c=list("uvuvvu"))
SAMPLES = [
    FRAME.to_csv(index=False).encode(),
    FRAME.to_csv(sep=";", decimal=",", quoting=1).encode(),
    FRAME.to_csv(sep=" ", header=False, index=False).encode(),
    FRAME.to_parquet(),
    LIBSVM.encode(),
    ARFF.encode(),
    npz(X=X, y=Y),
    xlsx({"Trial": ROWS}),
]
MARKS = [*"\"'\\,;\t| \n\r#%:-.(€\0", '\\"', "NA", "-9", "1e999", "Total", "0,1,2\n", "\ufeff"]
EDITS = st.tuples(
    st.floats(0, 1),
    st.sampled_from([0, 0, 1, 5, 10**6]),
    st.sampled_from(MARKS).map(str.encode) | st.binary(max_size=3),
)


@settings(
    max_examples=200,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    content=st.sampled_from(SAMPLES),
    edits=st.lists(EDITS, min_size=1, max_size=5),
    options=st.sampled_from([{}, {"missing": "impute", "gaps": "-9"}, {"encoding": "cp1252"}]),
)
def test_a_damaged_file_gives_finite_numbers_or_a_message(read, content, edits, options):
    for place, removed, added in edits:
        start = int(place * len(content))
        content = content[:start] + added + content[start + removed :]
    with contextlib.suppress(InputError):
        data = read(content, **options)
        assert all(np.isfinite(array).all() for array in data.arrays().values())
        assert set(data.as_classes().y) == set(range(len(data.classes)))
