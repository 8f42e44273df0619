import csv
import gzip
import io
import re
import threading
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sapwood.engines.errors import InputError
from sapwood.experiments.tables import reader
from sapwood.experiments.tables.examples import NAMES
from sapwood.experiments.tables.reader import load_table, read_table
from sapwood.experiments.tables.settings import TableSettings

with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
NUMBERS = "".join(f"{row},{row * 1.5}\n" for row in range(2, 300))


def read(data, **values):
    return read_table(TableSettings(data=data, **values))


def zipped(name, content):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return output.getvalue()


def sheets(cells):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        for name, entries in cells.items():
            sheet = book.add_worksheet(name)
            for place, value in entries.items():
                sheet.write(place, value)
    return output.getvalue()


@pytest.mark.parametrize(
    ("content", "message", "values", "first_row"),
    [
        (
            "a,y\n03/04/2025,1\n05/04/2025,2\n",
            "line 2, column 'a'.*date_order",
            {"date_order": "month-first"},
            "2025-03-04",
        ),
        ('a,y\n"1,234",1\n5,2\n', "line 2, column 'a'.*decimal=point", {"decimal": "point"}, "1234"),
        ("a;y\n1.234;1\n5;2\n", "line 2, column 'a'.*decimal=comma", {"decimal": "comma"}, "1234"),
        (
            "a,y\n1,2\n3\n5,6\n7,8\n",
            "line 3 has 1 of.*column 'y'.*ragged_rows=pad",
            {"ragged_rows": "pad"},
            "1",
        ),
        (
            "a,y\n1,2,3\n4,5\n6,7\n8,9\n",
            "line 2 has 3 values.*ragged_rows=skip",
            {"ragged_rows": "skip"},
            "4",
        ),
        ('a,y\n"x" z,1\nw,2\n', "line 2: a quote mark.*quote=none", {"quote": "none"}, '"x" z'),
        (
            "a,y\n1.5,1\nabout 2,2\n3.5,3\n",
            "line 3, column 'a': 'about 2' is not a number",
            {"numbers": ("a",)},
            "1.5",
        ),
        ("a,y,2\n7,1,5\n", None, {}, "7"),
    ],
)
def test_what_is_ambiguous_names_the_place_and_the_setting(
    content, message, values, first_row, write, task_of
):
    data = write(content)
    if message:
        with pytest.raises(InputError, match=message):
            task_of(data, target="y")
    assert str(read(data, target="y", **values).frame["a"][0]).startswith(first_row)


def test_a_problem_in_an_ignored_column_stops_nothing(write, task_of):
    task = task_of(write("a,b,y\n03/04/2025,1,1\n05/04/2025,2,2\n"), target="y", ignore=("a",))
    assert task.fit_schema(task.labelled).names == ["b"]


@pytest.mark.parametrize(
    ("late", "message"),
    [("7\n", "line 302 has 1 of"), ("7,8,9\n", "line 302 has 3 values"), ("x,8\n", "line 302, column 'a'")],
)
def test_a_fault_far_into_a_file_is_placed_exactly(late, message, write, task_of, small_blocks):
    with pytest.raises(InputError, match=message):
        task_of(write(f'"a\n",y\n\n{NUMBERS}{late}{NUMBERS}'), target="y")


def test_a_short_row_is_seen_among_quoted_separators_and_gaps(write):
    with pytest.raises(InputError, match="line 5 has 2 of"):
        read(write('a,b,c\n"x,\ny",1,\nz,2,3\n"w,",4\nv,5,6\n'))


def test_a_late_decimal_comma_settles_the_columns_before_it(write, small_blocks):
    table = read(write("a\tb\n" + "1.234\t2\n" * 500 + "5\t2,5\n"))
    assert (table.frame["a"][0], table.frame["b"][-1]) == (1234, 2.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"a,b\n", "has a header but no rows"),
        (b"a,b\n,\n\n", "has a header but no rows"),
        (np.random.RandomState(0).bytes(5000), "is a binary file"),
        (b"\x7fELF\2\1\1" + bytes(5000), "is a binary file"),
        (b"a,b,c\n1,2,3\n4,5,6\n7,8", "looks cut off: its last line, 4"),
        (b'a,b\n1,x\n2,y\n3,"z', "line 4: a quote mark in this row is never closed"),
        (gzip.compress(f"a,b\n{NUMBERS}".encode())[:-40], "cut off or damaged"),
        (b"PAR1" + bytes(100), "cut off"),
        (b"PAR1" + bytes(100) + b"PAR1", "damaged Parquet"),
        (sheets({"a": {"A1": 1}})[:-200], "cut-off, damaged or locked workbook"),
        (zipped("table.csv", "a,b"), "zip archive, not a workbook"),
        (b'[{"a": 1}]', "is JSON"),
        (b"@relation r\n@attribute a real\n", "no @data line"),
        (b"1 1:2\n0 1:3 2:", "line 2: '2:' is not an index:value pair, so the file looks cut off"),
        (b"1 1:2\n0 1:3 1:4\n", "line 2 gives an index twice"),
        (b"1 4000000000:1\n", "the limit is 5,000,000"),
        (b"a," * 100_001 + b"\n", "the limit is 100,000"),
        (gzip.compress(b"a,b\n" + (b"1," + b"x" * 9999 + b"\n") * 4000), "more than 500 times its size"),
        (zipped("xl/workbook.xml", bytes(40 << 20)), "more than 500 times its size"),
        (sheets({"a": {"A1": "x", "XFD1048576": 1}}), "spans 17,179,869,184 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_table_or_past_a_limit_gets_its_cause(content, message, write):
    with pytest.raises(InputError, match=message):
        read(write(content))


def test_a_table_larger_than_memory_is_refused_before_it_is_all_read(write, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 10**7}))
    with pytest.raises(InputError, match="partitions"):
        read(write("a,b\n" + NUMBERS * 2000))


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("country,2019,2020\nPeru,1.5,2\nChad,3,4.5\n", ["country", "2019", "2020"], 2),
        ("0,1,2\n.5,.1,.3\n.2,.4,.6\n", ["0", "1", "2"], 2),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column_1", "column_2", "column_3"], 3),
        ("p,x,s\ne,x,s\np,b,y\n", ["column_1", "column_2", "column_3"], 3),
        ("5,,\n1,2,3\n4,5,6\n", ["column_1", "column_2", "column_3"], 3),
        (",a,a,^b$,*\n0,1,2,3,4\n", ["column_1", "a", "a_3", "^b$ ", "*"], 1),
        ("  1.5   2  -3\n 10.5  20   4\n", ["column_1", "column_2", "column_3"], 2),
        ("city\nNew York\nSan Jose\n", ["city"], 2),
    ],
)
def test_headers_are_told_from_rows(content, names, rows, write):
    table = read(write(content))
    assert (table.frame.columns, len(table)) == (names, rows)


def test_a_header_one_short_is_not_mistaken_for_a_title(write):
    with pytest.raises(InputError, match="line 2 has 3 values, but the table has 2"):
        read(write("a,b\nr1,1,2\nr2,3,4\nr3,5,6\n"))


def test_codes_keep_their_digits_and_words_that_may_be_categories_stay(write):
    frame = read(
        write("zip,long,pool\n01234,12345678901234567891,None\n99999,12345678901234567892,Big\n")
    ).frame
    assert frame.row(0) == ("01234", "12345678901234567891", "None")
    assert "NA counts as missing" in read(write("a,b\nNA,1\nDE,1\n")).facts.remarks["a"]
    assert read(write("a,b\nNA,-999.0\nDE,1\n"), missing_values=("-999",)).frame.row(0) == ("NA", None)


def test_numbers_with_a_few_words_are_a_category_and_the_user_is_told(write):
    table = read(write("children,y\n" + "0,1\n1,2\n2,3\n" * 9 + "3+,4\n"))
    assert table.frame["children"].dtype == pl.String
    assert "'3+' (table.csv, line 29)" in table.facts.remarks["children"]


def test_a_sheet_is_chosen_by_name_or_number_and_keeps_every_digit(write):
    data = write(
        sheets({"One": {"A1": "a", "A2": 1}, "Two": {"B2": "b", "B3": 1.23456789e-7, "B4": "?", "B5": 2}})
    )
    for sheet in ("two", "2"):
        table = read(data, sheet=sheet)
        assert (table.frame["b"].to_list(), table.lines.tolist()) == ([1.23456789e-7, None, 2], [3, 4, 5])
    with pytest.raises(InputError, match="Its sheets are 'One', 'Two'"):
        read(data, sheet="Three")


def test_libsvm_takes_queries_weights_and_names_from_beside_it(write, task_of):
    data = write("2 1:.5 3:1 # first\n0\n\n1 2:-1e3\n", "rank")
    write("2\n1\n", "rank.query")
    write("1\n2\n3\n", "rank.weight")
    task = task_of(data, "ranking", feature_map=write("0 a i\n1 b q\n2 c=d i\n", "map"))
    schema = task.fit_schema(task.labelled)
    rows = task.rows(schema, task.labelled).dataset
    assert schema.names == ["f0", "a", "b", "c=d"]
    assert rows.features.toarray().tolist() == [[0, 0.5, 0, 1], [0, 0, 0, 0], [0, 0, -1000, 0]]
    assert (rows.target.tolist(), rows.group.tolist(), rows.weight.tolist()) == (
        [2, 0, 1],
        [1, 1, 2],
        [1, 2, 3],
    )
    assert read(data, first_index=1).sparse.shape == (3, 3)
    write("1\n2\n3\n4\n", "rank.weight")
    with pytest.raises(InputError, match=r"rank\.weight covers 4 rows, but its table has 3"):
        read(data)


@with_files
@given(
    st.lists(
        st.tuples(
            st.integers(-3, 3), st.dictionaries(st.integers(0, 30), st.floats(allow_nan=False), max_size=5)
        ),
        min_size=1,
        max_size=60,
    ),
    st.sampled_from([" ", "\t", "  "]),
    st.booleans(),
)
def test_libsvm_rows_come_back_as_written(write, small_blocks, rows, space, with_queries):
    rows = [(1, {30: 1.0}), *rows]
    lines = [
        space.join(
            [f"{label:+}", *[f"qid:{at // 3}"] * with_queries, *(f"{i}:{v!r}" for i, v in entries.items())]
        )
        for at, (label, entries) in enumerate(rows)
    ]
    table = read(write("\r\n".join(lines)))
    assert table.frame["label"].to_list() == [label for label, _ in rows]
    assert table.sparse.toarray().tolist() == [
        [entries.get(at, 0) for at in range(31)] for _, entries in rows
    ]
    assert not with_queries or table.frame["qid"].to_list() == [at // 3 for at in range(len(rows))]


WORDS = st.text("abé ,;'\"%{\\\t\n", max_size=6).map(lambda word: f"w{word}w")


@with_files
@given(st.lists(st.tuples(WORDS, st.integers(-9, 9)), min_size=1, max_size=20), st.booleans())
def test_arff_rows_come_back_as_written(write, rows, sparse):
    rows = [(re.sub(r"\s", " ", word), number) for word, number in rows]
    quoted = [("'" + re.sub(r"(['\\])", r"\\\1", word) + "'", number) for word, number in rows]
    lines = [
        f"{{0 {word}{f', 1 {number}' * bool(number)}}}" if sparse else f"{word}, {number}"
        for word, number in quoted
    ]
    header = "@relation r\n@attribute 'a b' string\n@attribute n numeric\n@data\n"
    assert read(write(header + "\n".join(lines))).frame.rows() == rows


@with_files
@given(
    st.lists(st.tuples(WORDS, st.none() | st.floats(-1e9, 1e9), WORDS), min_size=3, max_size=80),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "A title\n\n"]),
)
def test_csv_rows_come_back_as_written_with_their_lines(write, small_blocks, rows, separator, end, title):
    output, lines = io.StringIO(title), []
    output.seek(len(title))
    writer = csv.writer(output, delimiter=separator, lineterminator=end)
    writer.writerow(["first", "number", "last"])
    for row in rows:
        lines.append(output.getvalue().count("\n") + 1)
        writer.writerow(row)
    table = read(write(output.getvalue()), target="last", decimal="point")
    assert (table.frame.rows(), table.lines.tolist()) == (rows, lines)


@with_files
@given(st.text('ab1.,;"\n\r \t:@{-', max_size=60))
def test_any_text_is_a_table_or_a_clear_refusal(write, content):
    try:
        table = read(write(content))
    except InputError as error:
        assert "table.csv" in str(error)
    else:
        assert len(table.frame) == len(table.lines) > 0


def test_a_file_is_parsed_once_until_it_changes(orders, write, tmp_path, monkeypatch):
    parses = []
    monkeypatch.setattr(reader, "read_table", lambda *given, **_: parses.append(1) or read_table(*given))

    def load_afresh():
        reader._last.clear()
        table = load_table(TableSettings(data=data), tmp_path)
        for thread in threading.enumerate():
            if thread.name == "sapwood-table-cache":
                thread.join()
        return table

    data = write(orders)
    first, second = load_afresh(), load_afresh()
    assert load_table(TableSettings(data=data)) is second
    assert (len(parses), second.facts) == (1, first.facts)
    assert second.frame.equals(first.frame)
    next(tmp_path.glob("cache/tables/*/rows.arrow")).write_bytes(b"torn")
    assert load_afresh().frame.equals(first.frame)
    write(orders.write_csv().replace("large", "LARGE"))
    assert "LARGE" in load_afresh().frame["size"]
    assert len(parses) == 3


@pytest.mark.parametrize("name", [name for name in NAMES if name != "churn"])
def test_the_examples_are_scikit_learns_tables(name):
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name.replace('-', '_')}")(
        **{"scaled": False} if name == "diabetes" else {}
    )
    frame = read(f"example:{name}").frame
    np.testing.assert_array_equal(frame[:, :-1].to_numpy(), bunch.data)
    assert frame[:, -1].to_list() == list(
        bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    )
