"""However a table is laid out in its file, it reads as the same frame."""

import csv
import datetime as dt
import gzip
import io
import random
import subprocess
import sys
import unicodedata
import zipfile

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from soop import read_table
from soop._files.names import find_column
from soop._files.options import LIMITS

CLEAN = "도시,price,sold,n\n서울,1.5,2024-01-31,3\n부산,-20.25,2024-02-01,\n서울,1234.5,2024-03-15,7\n"
TABLE = pl.DataFrame(
    {
        "도시": ["서울", "부산", "서울"],
        "price": [1.5, -20.25, 1234.5],
        "sold": [dt.date(2024, 1, 31), dt.date(2024, 2, 1), dt.date(2024, 3, 15)],
        "n": [3, None, 7],
    }
)
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
LAYOUTS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": "\n" + CLEAN.replace("3\n", "3\n\n  \n,,,\n") + ",,,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty column in data only": CLEAN.replace("\n", ",\n").replace("n,\n", "n\n"),
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales,,,\nExported,2024-04-01,,\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "spaces and quotes": QUOTED.replace(",", " , "),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    **{word: CLEAN.replace(",\n", f",{word}\n") for word in ("NA", "?", "N/A", "#N/A", "null", "None", "-", "NaN")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_clean_frame(saved, layout):
    assert_frame_equal(read_table(saved(LAYOUTS[layout])), TABLE)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


@pytest.mark.parametrize("writer", ["write_csv", "write_ndjson", "write_parquet", "write_excel"])
@pytest.mark.parametrize("is_piped", [False, True])
def test_every_format_gives_the_same_frame(tmp_path, monkeypatch, writer, is_piped):
    table = TABLE.with_columns(
        tiny=pl.Series([1e-12, 0.123456789012, 3.0]),
        ok=pl.Series([True, None, False]),
        at=pl.Series([dt.datetime(2024, 1, 2, 3, 4, 5), None, dt.datetime(2024, 1, 3)]),
        code=pl.Series(["007", "7", None]),
        whole=pl.Series([1.0, 2.0, None]),
        time=pl.Series([dt.time(3, 4), dt.time(23, 0, 5), None]),
    )
    path = tmp_path / "table [1].xlsx"
    getattr(table, writer)(path)
    with path.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        read = read_table("-" if is_piped else path)
    assert_frame_equal(
        read, table.cast({"code": pl.Categorical, "whole": pl.Int64, "time": pl.Duration("us")}), check_exact=True
    )


def test_a_sheet_is_found_among_notes_and_must_be_chosen_among_tables(tmp_path):
    rows = [["Sales"], [], TABLE.columns, *TABLE.rows()]
    assert_frame_equal(read_table(workbook(tmp_path / "one.xlsx", Notes=[["Read"], ["me"]], Data=rows)), TABLE)
    path = workbook(tmp_path / "two.xlsx", Old=rows[:-1], New=rows)
    with pytest.raises(ValueError, match=r"'Old', 'New'.*--sheet"):
        read_table(path)
    for sheet in ("new", 2, "2"):
        assert_frame_equal(read_table(path, sheet=sheet), TABLE)
    with pytest.raises(ValueError, match="no sheet 'Mid'"):
        read_table(path, sheet="Mid")


def test_a_stray_in_a_sheet_is_named_by_its_row(tmp_path):
    with pytest.raises(ValueError, match="row 6: column 'x' has 'oops'"):
        read_table(workbook(tmp_path / "a.xlsx", S=[[], ["x"], [1], [], [2], ["oops"]]))


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CLEAN.encode("cp949"), "--encoding cp949", {"encoding": "cp949"}),
        (CLEAN.encode("utf-16"), "--encoding utf-16", {"encoding": "utf-16"}),
        ("a,b,c\n" + CLEAN, "line 2.*4 cells.*--skip-rows", {"skip_rows": 1}),
        ("a,b,c,d\n" + CLEAN, "line 2.*--skip-rows", {"skip_rows": 1}),
        (CLEAN.replace("\n", ",x,x\n"), "2 columns named 'x'.*--drop x", {"drop": ["x"]}),
    ],
)
def test_the_option_that_a_message_names_settles_it(saved, content, message, options):
    with pytest.raises(ValueError, match=message) as caught:
        read_table(saved(content))
    assert "In Python" in caught.value.__notes__[0]
    assert_frame_equal(read_table(saved(content), **options), TABLE)


@pytest.mark.parametrize("content", ["3,?,audi\n1,2.5,bmw\n", "x,s,n\nx,s,y\nb,s,n\n"])
def test_a_missing_header_is_not_guessed(saved, content):
    with pytest.raises(ValueError, match="--no-header"):
        read_table(saved(content))
    table = read_table(saved(content), no_header=True)
    assert (table.columns, len(table)) == (["column_1", "column_2", "column_3"], content.count("\n"))


def test_unusual_headers(saved):
    assert read_table(saved(",x\n0,5\n1,6\n")).columns == ["column_1", "x"]
    assert read_table(saved("0,1,2\n4,5,6\n")).columns == ["0", "1", "2"]
    assert read_table(saved("land,2020\nPeru,5\n"), skip_rows=0).columns == ["land", "2020"]
    assert read_table(saved('*,^a$,"b\nc"\n1,2,3\n')).to_dicts() == [{"*": 1, "^a$": 2, "b\nc": 3}]
    assert read_table(saved("x\n1,5\n2\n"))["x"].to_list() == [1.5, 2]
    assert read_table(saved("a  b\n1   2\n"), delimiter=" ").to_dicts() == [{"a": 1, "b": 2}]


def test_a_row_of_totals_is_left_out_only_if_it_adds_up(saved):
    with pytest.warns(UserWarning, match="totals"):
        assert_frame_equal(read_table(saved(CLEAN + "Total,1215.75,,10\n")), TABLE)
    assert len(read_table(saved(CLEAN + "Total,3,,1\n"))) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("name\nKim, Jo\nLee, Su\n", "header is unclear"),
        ("a" + "," * 90_000 + "b\n" + "1\n" * 2000, "a block of text"),
        ('a,b\n"x\ny",1\nz\n', "line 4.*1 cells"),
        ('a,b,c\n"x,y",1,2\n"u,v",1\n', "line 3.*2 cells"),
        ("a,b\nx,1\ny,2,3\n", "line 3.*3 cells"),
        ('a,b\nx,"1\ny,2\n', "line 2.*quotation mark"),
        ('a,"b\nx,1\ny,2\n', "quotation mark"),
        ('{"a": 1}\n\n{"a": \n', "line 3.*JSON"),
        (b"PAR1 and nothing more", "Parquet"),
        (b"PK\x03\x04 and nothing more", "xlsx"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged gzip"),
        ("a" * 10_000_001 * 2, "characters in a line"),
        ("a," * 100_001 + "\n1", "100,000 columns"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_broken_files_are_refused_by_cause(saved, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(saved(content))


def test_small_files_that_unpack_to_too_much_are_refused(saved, tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1000000", 1)
    with pytest.raises(ValueError, match="cells in a sheet"):
        read_table(tmp_path / "far.xlsx")
    monkeypatch.setitem(LIMITS, "bytes in an unpacked workbook", 10_000)
    monkeypatch.setitem(LIMITS, "bytes to hold at once", 10_000)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 20_000)
    for path in (tmp_path / "big.xlsx", saved(gzip.compress(b"a\n" * 20_000))):
        with pytest.raises(ValueError, match="limit of 10,000 bytes"):
            read_table(path)


@pytest.mark.parametrize("seed", range(12))
def test_cells_survive_any_quoting_and_any_block_boundary(saved, small_blocks, seed):
    chance = random.Random(seed)
    pieces = ["", "x", "y", "한", ",", '"', "\n", "\r\n", ";", "z z"][: chance.randint(4, 10)]
    rows = [["<" + "".join(chance.choices(pieces, k=3)) + ">" for _ in range(3)] for _ in range(30)]
    csv.writer(text := io.StringIO(), lineterminator=chance.choice(["\n", "\r\n"])).writerows([list("abc"), *rows])
    assert read_table(saved(text.getvalue()), categorical=list("abc")).rows() == list(map(tuple, rows))


def test_columns_are_found_however_they_are_typed():
    names = ["Sale Price", "도시", "a", "A"]
    assert find_column(" sale_price", names) == "Sale Price"
    assert find_column(unicodedata.normalize("NFD", "도시"), names) == "도시"
    assert find_column("A", names) == "A"
    with pytest.raises(ValueError, match="Did you mean 'Sale Price'"):
        find_column("sale prise", names)
    with pytest.raises(ValueError, match="several columns"):
        find_column("Ab", ["ab", "AB"])


def test_importing_soop_does_not_import_polars():
    subprocess.run([sys.executable, "-c", "import soop, sys; assert 'polars' not in sys.modules"], check=True)
