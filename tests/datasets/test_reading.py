"""Formats, dialects, and which rows are samples."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gradrace.datasets import load
from gradrace.errors import InputError
from gradrace.memory import Limit

HEADER = "age,dose,city,sick\n"
BODY = """\
34,1.5,Bern,1
51,0.25,Zürich,0
29,12.75,Bern,0
62,3.5,Zürich,1
45,8.25,Bern,1
38,2.5,Bern,0
"""
PLAIN = HEADER + BODY
FRAME = pd.read_csv(io.StringIO(PLAIN))
EXPECTED = load(FRAME, test_size=0)


def assert_same(data, expected=EXPECTED):
    assert_allclose(data.X, expected.X, atol=1e-12)
    assert_array_equal(data.y, expected.y)


SAME_TABLE = {
    "mixed line ends": PLAIN.replace("0\n", "0\r\n").strip(),
    "blank rows": "\n" + HEADER + "  \n" + BODY + ",,,\n\n",
    "title": "Trial, second wave\nRows,6\n\n" + PLAIN,
    "title as wide as the table": "Trial,,,\n" + PLAIN,
    "title wider than the table": "By Ana, Ben, Cy, Di, Ed\n" + PLAIN,
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "group names": "Patient,,,Result\n" + PLAIN,
    "units": HEADER + "years,mg,,\n" + BODY,
    "footnotes": PLAIN + "\nSource: a trial, unpublished\n(6 rows)\n",
    "footnote with a year": PLAIN + "Source: a trial, 2020\n",
    "comment": PLAIN.replace("62,", "# week 2, 3\n62,"),
    "tabs below a title": "A trial of ours\n" + PLAIN.replace(",", "\t") + "Made by us alone\n",
    "commas and tabs": PLAIN.replace(",", ",\t"),
    "totals": PLAIN + "Total,28.75,,3\n",
    "totals without a word": PLAIN + "259,28.75,,3\n",
    "subtotal": PLAIN.replace("62,", "Subtotal,14.5,Bern,1\n62,"),
    "mean": PLAIN + "Mean,4.79,Bern,0.5\n",
    "header again": PLAIN.replace("62,", "\ufeff" + HEADER + "62,"),
    "separators at the ends": HEADER + BODY.replace("\n", ",\n"),
    "padded quotes": PLAIN.replace(",", ",  ").replace("Bern", '"Bern"'),
    "single quotes": PLAIN.replace("Bern", "'Bern'"),
    "aligned": PLAIN.replace(",", "   ").replace("\n", "\n "),
    "spaces and decimal commas": PLAIN.replace(",", " ").replace(".", ","),
    "numpy's header": "# " + PLAIN,
    "numpy's header, with spaces": "# A small trial here\n# " + PLAIN.replace(",", " "),
    "pandas' index": FRAME.to_csv(),
    "R's row names": FRAME.to_csv(index_label=False),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_the_same_table_saved_in_other_ways(read, form):
    data = read(SAME_TABLE[form])
    assert_same(data)
    assert data.columns == ("age", "dose", "city=Zürich", "bias")
    assert data.audit["rows_read"] == 6


def test_the_audit_names_skipped_rows(read):
    lines = read("Trial\n\n" + PLAIN + "Total,28.75,,3\n").audit["lines"]
    assert "Skipped row 1: text above the samples." in lines
    assert "Skipped row 10: totals or other summaries." in lines


def test_a_category_may_be_called_total_or_average(read):
    rows = "total,1\naverage,0\npartial,0\ntotal,0\naverage,1\npartial,1\ntotal,1\n"
    assert len(read("repair,y\n" + rows).y) == 7
    grades = ["good", "poor"] * 10 + ["average"]
    prices = "".join(f"{grade},{i}.5\n" for i, grade in enumerate(grades * 2))
    assert len(read("state,price\n" + prices).y) == 42


@pytest.mark.parametrize(
    ("first", "columns"),
    [
        ("", ("x1", "x2", "x3")),
        ("0,1,2,3\n", ("0", "1", "2")),
        ("2019,2020,2021,class\n", ("2019", "2020", "2021")),
        ("age,2020,dose,y\n", ("age", "2020", "dose")),
        ("a,a,bias,y\n", ("a", "a_2", "bias_2")),
        ("\x1b[1ma,,=1+1,y\n", ("[1ma", "x2", "=1+1")),
    ],
)
def test_headers(read, first, columns):
    data = read(first + BODY.replace("Bern", "5").replace("Zürich", "7"), encoding="utf-8")
    assert (data.columns[:-1], len(data.y)) == (columns, 6)


@pytest.mark.parametrize("header", ["", "colour,edible\n"])
def test_a_table_of_words_only(read, header):
    assert read(header + "red,no\nblue,yes\nred,yes\nblue,no\n" * 2).y.tolist() == [0, 1, 1, 0] * 2


def test_numeric_names_above_a_sorted_table(read):
    rows = "".join(f"{i}.5,2,1,{kind}\n" for kind in "abc" for i in range(250))
    assert len(read("400,410,420,kind\n" + rows, positive="a").y) == 750


def test_a_short_first_line_of_facts_is_no_sample(read):
    rows = "".join(f"{i}.5,2,1,7,3,{i % 2}\n" for i in range(8))
    assert len(read("8,5,benign\na,b,c,d,e,y\n" + rows).y) == 8
    with pytest.raises(InputError, match=r"Row 1, .* has 3 cells"):
        read("8,5,benign\n" + rows)


def test_a_comment_above_a_table_with_no_header(read):
    assert len(read("# written by a script of ours\n" + BODY.replace(",", " ")).y) == 6


def test_a_short_header_that_pandas_numbered(read):
    text = pd.DataFrame(FRAME[["sick", "age", "dose"]].to_numpy()).to_csv(index=False)
    assert read(text, label="x1").y.tolist() == read(text, label=0).y.tolist() == list(FRAME.sick)


@pytest.mark.parametrize("note", ["'tis", "'so called'", "5' 3", "a;b", "two words", "back\\slash"])
def test_marks_in_a_cell_do_not_change_the_dialect(read, note):
    frame = FRAME.assign(city=[note, "red, dark", note, note, "plain", note])
    assert_same(read(frame.to_csv(index=False)), load(frame, test_size=0))


def test_a_quoted_name_with_a_comma_above_decimal_commas(read):
    frame = FRAME[["city", "dose", "sick"]].rename(columns={"dose": "dose, mg"})
    frame["sick"] = frame.sick.map({0: "no", 1: "yes"})
    assert_same(read(frame.to_csv(index=False, sep=" ", decimal=",")), load(frame, test_size=0))


def test_quotes_escaped_by_a_backslash(read):
    data = read(PLAIN.replace("Zürich", r'"the \"old\", town"'))
    assert data.columns[2] == 'city=the "old", town'


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Temp °C", "cp1252"),
        ("возраст пациента", "cp1251"),
        ("患者の年齢と体重", "cp932"),
        ("Größe", "utf-16-be"),
    ],
)
def test_encodings(read, name, encoding):
    content = PLAIN.replace("age", name).replace("ü", "u").encode(encoding)
    assert read(content).columns[0] == name


@pytest.mark.parametrize("amount", ["£{}", "¥{}", "€{}", "{} €", "1\xa0{:03}"])
def test_a_guessed_encoding_does_not_change_amounts(read, amount):
    frame = pd.DataFrame({"price": FRAME.age.map(amount.format), "año": 1.5, "y": FRAME.sick})
    assert_allclose(read(frame.to_csv(index=False).encode("cp1252")).X[:, 0], EXPECTED.X[:, 0])


def test_a_named_encoding_is_used_or_refused(read):
    content = PLAIN.replace("age", "wiek ż").encode("cp1250")
    assert read(content, encoding="cp1250").columns[0] == "wiek ż"
    for wrong in ("utf-8", "latin-99", "hex"):
        with pytest.raises(InputError, match=f"cannot be read as {wrong}"):
            read(content, encoding=wrong)


def test_cells_with_line_breaks(read):
    assert len(read('1.5,one,0\n2.5,"a\nb",1\n3.5,"a\nb",0\n' * 2).y) == 6


def test_label_settles_a_doubtful_first_row(read):
    text = "length,spam\n3.5,spam\n4.5,ham\n1.5,spam\n"
    with pytest.raises(InputError, match=r"Row 1 could be a header or a sample.*label=spam"):
        read(text)
    assert read(text, label="spam").columns == ("length", "bias")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BODY.replace("34", "about 5"), "Row 1 could be .* column 1 .*'about 5'"),
        (PLAIN.replace("34", "about 5"), "'age' .* row 2 has 'about 5'"),
        (PLAIN.replace("29,12.75,", "\n29,"), "Row 5, which starts with '29', has 3 cells"),
        (PLAIN.replace("12.75", "12,75"), "Row 4, .* has 5 cells"),
        (PLAIN + "47,1.", "Row 8, .* has 2 cells"),
        (HEADER + BODY.replace(".", ","), "Row 1, .* has 4 cells, and most rows have 5"),
        ("x,y\n1,5,0\n2,5,1\n2,25,0\n", "Row 1, .* has 2 cells"),
        (PLAIN.replace("5,Zürich", '5,"Zürich'), "quote opens in row 3, column 3"),
        ("", "empty"),
        ("x,y\nTotal,5\n", "needs rows of data"),
        ("0,1\n2.5,0\n3.5,1\n", "counts the columns"),
        (HEADER, "needs rows of data"),
        ("1\n2\n3\n", "two or more columns"),
        (b"PK\x03\x04 cut", "not a readable xlsx"),
        (b"PAR1\x15 cut", "not a readable Parquet"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-20], "not a readable gzip"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_name_is_no_pattern(read):
    read("a,b\n1,0\n2,1\n", name="t1.csv")
    data = read(PLAIN, name="t[1]*, 'é'.csv")
    assert_same(data)
    assert data.name == "t[1]*, 'é'.csv"


def test_a_workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About", index=False)
        FRAME.to_excel(book, sheet_name="Trial", startrow=2, startcol=1)
    data = load(tmp_path / "book.xlsx", test_size=0)
    assert_same(data)
    assert "Read the sheet 'Trial'." in data.audit["lines"]


def test_parquet_with_an_index_and_lists(read):
    content = FRAME.set_axis(list("abcdef")).assign(tags=[[i] for i in range(6)]).to_parquet()
    assert_same(read(content, drop="tags"))
    assert_same(read(content, label="sick"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: PLAIN + BODY * 3000, "Reading"),
        (lambda: gzip.compress((PLAIN + BODY * 3000).encode()), "Reading"),
        (lambda: "1,0\n" * 20_000, "20,001 rows × 2 columns"),
        (lambda: pd.DataFrame(np.zeros((20_000, 2))).to_parquet(), "20,000 rows × 2 columns"),
        (lambda: "".join(f"c{i // 25},{i % 2}\n" for i in range(2500)), "one-hot.*drop=x1"),
    ],
)
def test_memory_limits(read, monkeypatch, content, message):
    content = content()
    monkeypatch.setattr("gradrace.memory.limit", lambda: Limit(2e6, "this machine's memory"))
    with pytest.raises(InputError, match=message):
        read(content)


@st.composite
def tables(draw):
    words = ["Zürich", "New York", "a, b", "c; d", '5" nail', "it's", "two\nlines", "<b>|"]
    numbers = st.integers(-(10**7), 10**7).map(lambda cents: cents / 100)
    rows = draw(st.integers(3, 8))
    columns = {
        f"size {j}": draw(st.lists(numbers, min_size=2 * rows, max_size=2 * rows))
        for j in range(draw(st.integers(1, 3)))
    }
    if draw(st.booleans()):
        columns["kind"] = draw(st.lists(st.sampled_from(words), min_size=rows, max_size=rows)) * 2
    return pd.DataFrame(columns).assign(y=draw(st.sampled_from([[0, 1], ["no", "yes"]])) * rows)


@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    frame=tables(),
    dialect=st.fixed_dictionaries(
        {
            "sep": st.sampled_from(",;\t|"),
            "decimal": st.sampled_from(".,"),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            "header": st.booleans(),
        }
    ),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "A survey\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    pack=st.sampled_from([bytes, gzip.compress]),
)
def test_a_table_reads_back_the_same_in_any_dialect(
    read, frame, dialect, end, title, encoding, pack
):
    text = (title + frame.to_csv(index=False, lineterminator="\n", **dialect)).replace("\n", end)
    assert_same(read(pack(text.encode(encoding))), load(frame, test_size=0))
