"""What the cells of a column are taken to mean."""

import datetime as dt

import pytest

from soop import read_table

DAY, EVENING = dt.date(2024, 1, 31), dt.datetime(2024, 1, 31, 22, 5)


@pytest.fixture
def read(saved):
    """Reads cells as one column of a file with semicolons."""

    def read(*cells, **options):
        return read_table(saved("x;other\n" + "".join(f"{cell};1\n" for cell in cells)), **options)["x"].to_list()

    return read


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "1.234"], [1234.5, 1234, 1.234]),
        (["1.234,5", "1,234", "1.234"], [1234.5, 1.234, 1234]),
        (["1\xa0234,5", "1'000", "1,5E3"], [1234.5, 1000, 1500]),
        (["−1.5", "(2)", "3-", "+4", "１２"], [-1.5, -2, -3, 4, 12]),
        (["$1,200.50", "-$3", "5 €", "12,000원", "7.5%"], [1200.5, -3, 5, 12000, 0.075]),
        (["9007199254740993", "NA"], [2**53 + 1, None]),
        (["007", "12", "NA"], ["007", "12", None]),
        (["0", "0.5", "inf"], [0, 0.5, float("inf")]),
        (["TRUE", "false", "?"], [True, False, None]),
        (["2", "3", "4", "5+"] * 5, ["2", "3", "4", "5+"] * 5),
        (["None", "Brick", "NA", "?", "Na"], ["None", "Brick", None, None, "Na"]),
        (["EU", "NA", "AS", ""], ["EU", "NA", "AS", None]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["9:30", "26:00:01"], [dt.timedelta(hours=9.5), dt.timedelta(hours=26, seconds=1)]),
        (["01/02/2024", "13/02/2024"], [dt.date(2024, 2, 1), dt.date(2024, 2, 13)]),
        (["01/02/2024", "02/13/2024"], [dt.date(2024, 1, 2), dt.date(2024, 2, 13)]),
        (["05/05/2024"], [dt.date(2024, 5, 5)]),
        *[([cell], [DAY]) for cell in ("31.01.2024", "1/31/24", "2024/1/31", "31 Jan 2024", "31-JAN-24")],
        *[([cell], [DAY]) for cell in ("January 31st, 2024", "2024년 1월 31일", "2024. 1. 31.", "Wed, 31 Jan 2024")],
        *[([cell], [EVENING]) for cell in ("2024-01-31T22:05", "1/31/2024 10:05 PM", "2024-01-31 오후 10:05:00")],
        (["2024-01-31 22:05:00Z", "2024-02-01T03:35+0530"], [EVENING.replace(tzinfo=dt.UTC)] * 2),
    ],
)
def test_spellings(read, cells, expected):
    assert read(*cells) == expected


@pytest.mark.parametrize(
    ("cells", "message", "options", "expected"),
    [
        (["1.234", "5"], "line 2.*'1.234'.*--decimal", {"decimal": ","}, [1234, 5]),
        (["5", "1,234"], "line 3.*'1,234'.*--decimal", {"decimal": ","}, [5, 1.234]),
        (["1.5", "2.5", "3,5"], "line 4.*'3,5'.*--categorical x", {"categorical": "X"}, ["1.5", "2.5", "3,5"]),
        (["1", "no idea", "3"], "line 3: column 'x'.*--na 'no idea'", {"na": ["no idea"]}, [1, None, 3]),
        ([*range(20), *["tbd"] * 40], "line 22.*--na tbd", {"na": "tbd"}, [*range(20), *[None] * 40]),
        (["007", "NA", "1.5", "x", "2"], "line 5.*'x'", {"categorical": "x"}, ["007", "NA", "1.5", "x", "2"]),
        (["1.5 kg", "2 kg"], "line 2.*unit 'kg'", {"categorical": "x"}, ["1.5 kg", "2 kg"]),
        (["01/02/2024"], "line 2.*--date-format %d/%m/%Y", {"date_format": "%d/%m/%Y"}, [dt.date(2024, 2, 1)]),
        (["24.01.31"], "--date-format %y/%m/%d", {"date_format": "%y/%m/%d"}, [DAY]),
        ([DAY, DAY, "2024-02-30"], "line 4.*not a date", {"na": "2024-02-30"}, [DAY, DAY, None]),
        ([EVENING, EVENING, f"{EVENING}Z"], "line 4.*time zone", {"na": f"{EVENING}Z"}, [EVENING, EVENING, None]),
    ],
)
def test_doubt_is_an_error_that_an_option_settles(read, cells, message, options, expected):
    with pytest.raises(ValueError, match=message):
        read(*cells)
    assert read(*cells, **options) == expected


def test_one_word_among_many_numbers_is_found(read):
    with pytest.raises(ValueError, match=r"line 3003.*'oops'"):
        read(*range(3001), "oops", *range(3000))


def test_options_can_change_what_reads_well_without_them(read):
    assert read("20240131", date_format="%Y%m%d") == [DAY]
    assert read("-999.0", "1.5", na=["-999"]) == [None, 1.5]


def test_one_column_settles_another(saved):
    table = read_table(saved("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n"))
    assert table.row(0) == (1234, 0.5, dt.date(2024, 2, 1), DAY)


def test_dropped_columns_are_not_read(saved):
    path = saved('a,Day,n\n1.5,01/02/2024,"1,5"\n2,,"2,5"\n3,,x\n')
    assert read_table(path, drop=["day", "n"]).to_dict(as_series=False) == {"a": [1.5, 2, 3]}
    with pytest.raises(ValueError, match="Did you mean 'Day'"):
        read_table(path, drop=["days"])


def test_levels_that_differ_only_in_case_are_pointed_out(read):
    with pytest.warns(UserWarning, match="'Seoul' and 'seoul'"):
        assert read("Seoul", "Busan", "seoul") == ["Seoul", "Busan", "seoul"]
