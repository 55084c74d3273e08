"""Reading as a model says, and writing the same rows out again."""

import csv
import datetime as dt
import io
import json
import os
import sys
import zipfile

import fastexcel
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import soop
from soop._data.schema import Column, Schema, learn_schema
from soop._data.source import open_table
from soop._files.batches import read_batches
from soop._files.options import ReadOptions
from soop._files.writing import write_batches

NUMBER, DATE = Column("number"), Column("date")


def schema(**columns):
    return Schema(list(columns), list(columns.values()))


def typed(path, schema, **options):
    with read_batches(path, schema, ReadOptions(**options)) as reader:
        return [row for batch in reader for row in batch.typed.rows()]


def doubled(path, output, name="twice", **options):
    with read_batches(path, schema(x=NUMBER), ReadOptions(**options)) as reader, write_batches(output, reader) as write:
        for batch in reader:
            write(batch, pl.DataFrame({name: batch.typed["x"] * 2.0}))
    return output


@pytest.mark.parametrize("writer", ["write_csv", "write_ndjson", "write_parquet", "write_excel"])
def test_a_file_is_encoded_as_the_frame_that_it_was_saved_from(tmp_path, small_blocks, writer):
    frame = pl.DataFrame(
        {
            "code": ["007", "7", "NA", None, " padded", "7"],
            "grade": [1, 2, None, 3, 1, 2],
            "flag": [True, False, None, True, True, False],
            "ok": [None, None, None, True, False, True],
            "x": [None, None, 1.25, -3, 1e-9, 7],
            "day": [None, None, *(dt.date(2024, 1, day) for day in range(1, 5))],
            "time": [dt.time(hour, 30) for hour in range(6)],
        }
    )
    learnt, _ = learn_schema(open_table(frame), ["grade", "flag"], np.arange(len(frame)))
    getattr(frame.select(reversed(frame.columns)).rename(str.upper), writer)(tmp_path / "new.xlsx")

    def encoded(table):
        source = open_table(table)
        return np.column_stack([column.encode(source.read(at), "") for at, column in enumerate(learnt.columns)])

    with read_batches(tmp_path / "new.xlsx", learnt) as reader:
        np.testing.assert_array_equal(np.vstack([encoded(batch.typed) for batch in reader]), encoded(frame))


@pytest.mark.filterwarnings("ignore:.*new to the model")
def test_cells_are_read_as_the_schema_says(saved):
    model = schema(
        code=Column("category", ("007", "7", "True")), mixed=Column("category", (1, "x")), no=Column("empty")
    )
    path = saved("Scores\n\ncode,mixed,no\n7,1,a\n 007 ,x,1\n07,y,\nTRUE,NA,\n")
    assert typed(path, model) == [("7", 1, None), ("007", "x", None), ("07", "y", None), ("True", None, None)]


def test_columns_without_names_go_by_position(saved):
    assert typed(saved("1,2\n"), schema(column_2=NUMBER, column_3=NUMBER), no_header=True) == [(1, 2)]
    assert typed(saved("9,1,2\n"), schema(column_2=NUMBER, column_3=NUMBER), no_header=True) == [(1, 2)]
    assert typed(saved("a,b\n1,2\n"), Schema(None, [NUMBER] * 2)) == [(1, 2)]
    with pytest.raises(ValueError, match="3 columns and the model 2"):
        typed(saved("a,b,c\n1,2,3\n"), Schema(None, [NUMBER] * 2))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,dax\n1,2\n", "no column 'day'. Did you mean 'dax'"),
        ("x,x,day\n1,2,\n", "several columns"),
        ("x,day\n", "no rows"),
        ("x,day\n" + "1,\n" * 50 + "many,\n", "line 52: column 'x' has 'many'"),
        ("x;day\n1.234;\n", "line 2.*--decimal"),
        ("x;day\n" + "1,5;\n" * 50 + "1.5;\n", "line 52.*decimal mark"),
        ("x,day\n1,01/02/2024\n", "line 2.*--date-format"),
        ("x,day\n" + "1,13/02/2024\n" * 20 + "1,02/13/2024\n", "line 22.*not a date"),
        ("x,day\n" + "1,01/02/2024\n" * 500 + "1,13/02/2024\n", "line 2.*--date-format"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_faults_are_named_in_any_batch(saved, small_blocks, content, message):
    with pytest.raises(ValueError, match=message):
        typed(saved(content), schema(x=NUMBER, day=DATE))


def test_stored_dates_are_not_taken_for_numbers(tmp_path):
    pl.DataFrame({"x": [None, dt.date(2024, 1, 31)]}).write_parquet(tmp_path / "in.parquet")
    with pytest.raises(ValueError, match="row 2: column 'x' has '2024-01-31'"):
        typed(tmp_path / "in.parquet", schema(x=NUMBER))


def test_later_rows_settle_earlier_batches(saved, small_blocks):
    path = saved("x;day\n" + "1.234;01/02/2024\n" * 10 + "0,5;02/13/2024\n")
    expected = [(1234, dt.datetime(2024, 1, 2))] * 10 + [(0.5, dt.datetime(2024, 2, 13))]
    assert typed(path, schema(x=NUMBER, day=DATE)) == expected


def test_a_pipe_is_not_read_to_its_end_for_the_first_batch(small_blocks, monkeypatch):
    source = io.BufferedReader(io.BytesIO(b"x;y\n" + b"1;2\n" * 100_000))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
    with read_batches("-", schema(x=NUMBER)) as reader:
        assert next(iter(reader)).typed["x"][0] == 1
        assert source.tell() < 50_000


def test_csv_keeps_rows_cells_delimiter_and_decimal_mark(saved, tmp_path, small_blocks):
    rows = ['007; 1,50;"a;b";;u', ";;;;", "NA;-2;;;v"] * 9
    path = saved("\r\n".join(["Code ;X;n;;n", *rows, "", ";;;;"]))
    expected = [f"{row};{added}" for row, added in zip(rows, ["3,0", "", "-4,0"] * 9, strict=True)]
    assert doubled(path, tmp_path / "out.csv", "X").read_text().splitlines() == ["Code ;X;n;;n;X_2", *expected]


def test_json_lines_keep_their_own_text(saved, tmp_path, small_blocks):
    lines = ['{"x": 1.50, "tags": ["a"]}'] * 3 + ["{}", '{"late": true, "x": "2"}']
    path = saved("\n".join(lines), "in.jsonl")
    written = doubled(path, tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line) for line in written] == [
        json.loads(line) | {"twice": added} for line, added in zip(lines, [3, 3, 3, None, 4], strict=True)
    ]
    with pytest.raises(ValueError, match="new key 'late'"):
        doubled(path, tmp_path / "out.csv")


@pytest.mark.parametrize("source", ["write_csv", "write_ndjson", "write_parquet", "write_excel"])
@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".jsonl", ".parquet", ".xlsx"])
def test_any_format_goes_to_any_other(tmp_path, small_blocks, source, suffix):
    frame = pl.DataFrame({"x": [-1.5, None, 3] * 3, "도시": ["서울", "a,b", None] * 3, "code": ["007", "1", "2"] * 3})
    frame = frame.with_columns(day=dt.date(2024, 1, 31), ok=True)
    getattr(frame, source)(tmp_path / "in.xlsx")
    expected = frame.with_columns(pl.col("code").cast(pl.Categorical), twice=pl.col("x").mul(2).cast(pl.Int64))
    assert_frame_equal(soop.read_table(doubled(tmp_path / "in.xlsx", tmp_path / f"out{suffix}")), expected)


def test_text_never_becomes_a_formula(saved, tmp_path):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "{=1}", "<r><f>1</f></r>"]
    path = saved("x,=h,한\n" + "".join(f'-1.5,"{cell}",-\n' for cell in risky))
    content = doubled(path, tmp_path / "out.csv", "@new").read_bytes().decode()
    assert list(csv.reader(io.StringIO(content, newline=""))) == [
        ["\ufeffx", "'=h", "한", "'@new"],
        *(["-1.5", cell if cell[0] in "{<" else f"'{cell}", "-", "-3.0"] for cell in risky),
    ]
    book = doubled(path, tmp_path / "out.xlsx", "@new")
    with zipfile.ZipFile(book) as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")
    sheet = fastexcel.read_excel(book).load_sheet(0).to_polars()
    assert sheet["=h"][-1] == risky[-1]
    assert sheet.row(0, named=True) == {"x": -1.5, "=h": "=1+1", "한": "-", "@new": -3}


def test_standard_output_is_csv_without_a_byte_order_mark(saved, capfd):
    doubled(saved("x\t한\n1.5\t글\n"), "-")
    assert capfd.readouterr().out == "x\t한\ttwice\n1.5\t글\t3.0\n"


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_a_failure_leaves_the_old_output(saved, tmp_path, small_blocks, suffix):
    path, output = saved("x\n" + "1\n" * 99 + "oops\n"), saved("old", f"out{suffix}")
    with pytest.raises(ValueError, match="oops"):
        doubled(path, output)
    assert (output.read_text(), set(tmp_path.iterdir())) == ("old", {path, output})


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_an_input_is_never_written_over(saved, tmp_path, monkeypatch):
    path = saved("x\n1\n")
    (tmp_path / "soft.csv").symlink_to(path)
    (tmp_path / "hard.csv").hardlink_to(path)
    with path.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        for source, output in [(path, path), (path, tmp_path / "soft.csv"), (path, tmp_path / "hard.csv"), ("-", path)]:
            with pytest.raises(ValueError, match="same file"):
                doubled(source, output)
    assert path.read_text() == "x\n1\n"


def test_outputs_that_cannot_be_written_are_refused(saved, tmp_path, monkeypatch):
    monkeypatch.setattr("soop._files.sinks.SHEET_ROWS", 3)
    doubled(saved("x\n1\n2\n"), tmp_path / "full.xlsx")
    with pytest.raises(ValueError, match=r"at most 3 rows.*\.csv"):
        doubled(saved("x\n1\n2\n3\n"), tmp_path / "out.xlsx")
    with pytest.raises(ValueError, match="which format"):
        doubled(saved("x\n1\n"), tmp_path / "out.pdf")


def test_pandas_durations_and_zoned_dates_are_read(tmp_path):
    frame = pd.DataFrame(
        {"wait": pd.to_timedelta([-1.5, 50], "h"), "at": pd.date_range("2024", periods=2, tz="Asia/Seoul")}
    )
    frame.to_csv(tmp_path / "in.csv")
    rows = typed(tmp_path / "in.csv", schema(wait=Column("duration"), at=Column("zoned date")))
    assert rows == list(frame.itertuples(index=False, name=None))


def test_text_gets_the_type_that_changes_none_of_its_values(saved, tmp_path, small_blocks):
    row = "{};true;2024-01-31;{};{};$5;12345678901234567890"
    rows = [row.format(1, 7, 1)] * 30 + [row.format("NA", 7, 1), row.format("2,5", "007", "many")]
    path = saved("\n".join(["x;ok;day;code;n;cost;long", *rows]))
    same = (True, dt.date(2024, 1, 31))
    table = pl.read_parquet(doubled(path, tmp_path / "out.parquet", decimal=","))
    assert table.row(0) == (1.0, *same, "7", "1", "$5", "12345678901234567890", 2.0)
    assert [row[:5] for row in table[-2:].rows()] == [(None, *same, "7", "1"), (2.5, *same, "007", "many")]
    first, *_, last = map(json.loads, doubled(path, tmp_path / "out.jsonl", decimal=",").read_text().splitlines())
    assert (first["x"], first["ok"], last["x"], last["code"], last["n"]) == (1, True, 2.5, "007", "many")
    assert (
        fastexcel.read_excel(doubled(path, tmp_path / "out.xlsx", decimal=","))
        .load_sheet(0)
        .to_polars()["day"]
        .dtype.is_temporal()
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "read",
    [
        lambda path, **options: soop.read_table(path, **options)["x"][1],
        lambda path, **options: typed(path, schema(x=NUMBER), **options)[1][0],
    ],
)
def test_a_comma_is_not_silently_taken_for_thousands(saved, read):
    with pytest.warns(UserWarning, match="line 3: column 'x' has '1,234'.*--decimal ','"):
        assert read(saved('x,y\n5,1\n"1,234",2\n')) == 1234
    assert read(saved('x,y\n5,1\n"1,234",2\n'), decimal=",") == 1.234
    assert read(saved('x,y\n5,1\n"1,234",2.5\n')) == read(saved('x,y\n5,1\n"$1,234",2\n')) == 1234
