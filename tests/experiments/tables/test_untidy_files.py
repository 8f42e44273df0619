"""Each untidy form of one table trains the same model, and gets the same predictions, as the clean file."""

import bz2
import csv
import gzip
import io
import lzma
import unicodedata

import polars as pl
import pytest
import xlsxwriter


def text(frame, separator=",", number=repr, date="%Y-%m-%d", gap="", truth=str, pad="{}", **options):
    def cell(value):
        if value is None:
            return gap
        if isinstance(value, bool):
            return truth(value)
        return (
            value.strftime(date)
            if hasattr(value, "year")
            else value
            if isinstance(value, str)
            else number(value)
        )

    output = io.StringIO()
    rows = [frame.columns, *(map(cell, row) for row in frame.rows())]
    csv.writer(output, delimiter=separator, lineterminator="\n", **options).writerows(
        map(pad.format, row) for row in rows
    )
    return output.getvalue()


def marked(marks):
    return lambda number: f"{number:,}".translate(str.maketrans(",.", marks))


def inserted(content, line, at=5):
    lines = content.split("\n")
    return "\n".join([*lines[:at], line, *lines[at:]])


def parquet(frame):
    output = io.BytesIO()
    frame.write_parquet(output)
    return output.getvalue()


def workbook(frame):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        book.add_worksheet("Read me").write(0, 0, "Exported on Monday")
        sheet = book.add_worksheet("Orders")
        sheet.write(0, 0, "Orders by city")
        frame.write_excel(book, sheet, position="A3")
    return output.getvalue()


def arff(frame):
    types = ["string", "{'Zürich', Köln, 'São Paulo', 'Paris, TX'}", "date 'yyyy-MM-dd'", "real", "integer"]
    types += ["{True,False}", "{large,small}"]
    header = "".join(
        f"@ATTRIBUTE '{name}' {kind} \n" for name, kind in zip(frame.columns, types, strict=True)
    )
    rows = text(frame, gap="?", quotechar="'").partition("\n")[2]
    return f"% Orders\n@relation orders\n{header}\n@data\n% first\n{rows}"


FORMS = {
    "tabs": lambda t: text(t, "\t"),
    "bars": lambda t: text(t, "|"),
    "semicolons": lambda t: text(t, ";"),
    "decimal commas": lambda t: text(t, ";", lambda number: repr(number).replace(".", ",")),
    "thousands commas": lambda t: text(t, ",", marked(",.")),
    "thousands points": lambda t: text(t, ";", marked(".,")),
    "thousands spaces": lambda t: text(t, ";", marked("\xa0,")),
    "exponents": lambda t: text(t, number="{:.8e}".format),
    "spaces round values": lambda t: text(t, pad=" {} "),
    "spaces round quotes": lambda t: text(t, "\t", quoting=csv.QUOTE_ALL).replace("\t", " , "),
    "all quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda t: text(t).encode("utf-8-sig"),
    "UTF-16": lambda t: text(t, "\t").encode("utf-16"),
    "UTF-16 with no mark": lambda t: text(t).encode("utf-16-le"),
    "Windows-1252": lambda t: text(t).encode("cp1252"),
    "decomposed accents": lambda t: unicodedata.normalize("NFD", text(t)),
    "CRLF": lambda t: text(t).replace("\n", "\r\n"),
    "CR": lambda t: text(t).replace("\n", "\r"),
    "mixed line ends": lambda t: text(t).replace("\n", "\r\n", 9),
    "no last line end": lambda t: text(t).rstrip(),
    "blank rows": lambda t: "\n" + inserted(text(t), "\n  ") + "\n\n",
    "separator-only rows": lambda t: inserted(text(t), ",,,,,,") + ",,,,,,\n,,\n",
    "trailing separator": lambda t: text(t).replace("\n", ",\n"),
    "trailing separator below the header": lambda t: text(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "title": lambda t: "Orders, 2023 to 2024\n\n" + text(t),
    "padded title": lambda t: "Orders,,,,,,\nExported:,2025-01-02,,,,,\n" + text(t),
    "group names": lambda t: "Who,,When,What,,,\n" + text(t),
    "units": lambda t: inserted(text(t), ",,,$,items,,", 1),
    "totals": lambda t: text(t) + "Total,,,1.5,99,,\n",
    "repeated header": lambda t: inserted(text(t), ",".join(t.columns), 70),
    "separator hint": lambda t: "sep=;\n" + text(t, ";"),
    **{f"gaps as {word}": lambda t, word=word: text(t, gap=word) for word in ("NA", "?", "null", "NaN", "-")},
    "TRUE": lambda t: text(t, truth=lambda value: str(value).upper()),
    "true in mixed case": lambda t: text(t).replace("True", "true", 9),
    "day first": lambda t: text(t, date="%d/%m/%Y"),
    "month first": lambda t: text(t, date="%m/%d/%y"),
    "month names": lambda t: text(t, date="%d %b %Y"),
    "gzip": lambda t: gzip.compress(text(t).encode()),
    "bzip2": lambda t: bz2.compress(text(t).encode()),
    "xz": lambda t: lzma.compress(text(t).encode()),
    "no header": lambda t: text(t).partition("\n")[2],
    "Parquet": parquet,
    "Excel": workbook,
    "ARFF": arff,
}


@pytest.fixture(scope="module")
def expected(model, clean_file, predict):
    predictions, _ = predict(model, clean_file)
    assert predictions["probability_large"].n_unique() > 60
    assert set(model.trees.feature.tolist()) >= {0, 1, 6, 7, 8}
    return predictions


@pytest.mark.parametrize("form", FORMS)
def test_an_untidy_file_is_the_same_table(form, orders, write, model, fit, predict, expected, small_blocks):
    data = write(FORMS[form](orders), "table")
    assert predict(model, data)[0].equals(expected)
    assert predict(fit(data, target="7" if form == "no header" else "size"), data)[0].equals(expected)


def test_columns_may_come_in_another_order_and_case(orders, write, model, predict, expected):
    shuffled = orders.drop("size").with_columns(extra=1)[:, ::-1].rename(lambda name: f"{name.upper()} ")
    assert predict(model, write(shuffled))[0].equals(expected)


def test_a_file_with_no_header_may_leave_out_the_target(orders, write, model, predict, expected):
    predictions, notes = predict(model, write(orders.drop("size").write_csv(include_header=False)))
    assert predictions.equals(expected)
    assert "training table's order" in notes


def test_one_row_is_read_as_its_training_file_was(orders, write, fit, predict, expected):
    def european(frame):
        return text(frame, ";", marked(".,"), "%d/%m/%Y")

    model = fit(write(european(orders)), target="size")
    row = (
        orders["day"].dt.day().is_between(8, 12) & (orders["day"].dt.month() < 8) & (orders["count"] > 999)
    ).arg_true()[0]
    assert predict(model, write(european(orders[row])))[0].equals(expected[row])


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Москва Казань Новосибирск Самара", "cp1251"),
        ("東京 大阪 さいたま", "cp932"),
        ("北京 上海 广州 深圳", "gb18030"),
        ("café crème Besançon", "cp1252"),
        ("£12 José Peña Tromsø", "cp1252"),
        ("Łódź Kraków Gdańsk Poznań", "cp1250"),
        ("İzmir Şanlıurfa Muğla", "cp1254"),
        ("ναι όχι", "cp1253"),
        ("Łódź", "utf-8"),
        ("Zürich Vuë Géfä-Baçvöbö 👩‍💻", "utf-8"),
    ],
)
def test_encodings_are_found_even_after_a_long_plain_start(words, encoding, write, task_of, small_blocks):
    cells = ["plain"] * 400 + words.split() * 10
    content = text(pl.DataFrame({"word": cells, "y": range(len(cells))})).encode(encoding)
    assert task_of(write(content), target="y").table.frame["word"].to_list() == cells


def test_letters_that_fit_two_code_pages_get_a_note_with_both_readings(write, task_of):
    data = write(("town,y\n" + "Coruña,1\nMálaga,2\nLeón,3\n" * 9).encode("cp1252"))
    assert "'Coruña' could be 'Coruńa'" in task_of(data, target="y").table.facts.notes[0]
    table = task_of(data, target="y", encoding="cp1250").table
    assert (table.frame["town"][0], table.facts.notes) == ("Coruńa", [])
