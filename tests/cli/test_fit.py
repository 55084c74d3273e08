"""soop fit, show, compare and export."""

import dataclasses
import re
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import soop
from soop._cli import commands
from soop._files.options import ReadOptions
from soop._workflow.families import FAMILIES
from soop._workflow.scores import number_text


def test_the_default_fit_tells_all_and_show_tells_it_again(soop_command):
    fitted = soop_command("fit houses.csv --target PRICE -o m.soop")
    for phrase in ("zone category 3 levels", "regression", "kept", "baseline", "did not train on", "Top columns"):
        assert phrase in fitted.words
    assert "Fitting" in fitted.err and "Fitting" not in fitted.out
    assert soop_command("show m.soop").out == fitted.out
    shown = soop_command("show m.soop --json").json
    assert [each["name"] for each in shown["candidates"]] == ["forest", "boosting", "blend"]
    assert list(shown["importances"]) == ["size", "zone", "age"]
    assert 20 < shown["scores"]["metrics"]["rmse"]["value"] < 30 < shown["scores"]["metrics"]["rmse"]["baseline"]


def test_the_same_seed_gives_the_same_file(fit):
    saved = []
    for seed in ("", "", "--seed 1"):
        fit(f"houses.csv -t price {seed}")
        saved.append(Path("m.soop").read_bytes())
    assert saved[0] == saved[1] != saved[2]


def test_rows_and_columns_that_are_left_out_are_told(fit, houses):
    row = pl.int_range(len(houses))
    houses.with_columns(
        price=pl.when(row >= 7).then("price"), w=(row != 20).cast(int), street=row // 5, notes=pl.lit("1 kg")
    ).write_csv("more.csv")
    told = fit("more.csv -t price --weight w --group street --drop notes").words
    for phrase in ("142 rows", "7 rows with no target", "1 row with a weight of 0", "'street'", "Dropped: 'notes'"):
        assert phrase in told
    assert list(soop.load("m.soop").feature_names_in_) == ["size", "zone", "age"]


@pytest.mark.parametrize("model", ["", "--model tree"])
def test_the_report_has_the_same_scores_and_the_rows_own_numbers(soop_command, houses, model):
    row = pl.int_range(len(houses))
    houses.with_columns(price=pl.when(row == 122).then(9000.0).when(row >= 7).then("price")).write_csv("more.csv")
    told = soop_command(f"fit more.csv -t price --report r.html --set max_depth=3 --json {model}").json
    words = " ".join(re.sub(r"<[^>]*>", " ", Path("r.html").read_text(encoding="utf-8")).split())
    assert (
        f"143 {told['scores']['source']}" in words and number_text(told["scores"]["metrics"]["rmse"]["value"]) in words
    )
    assert "left out 7 rows with no target" in words and " 123 9,000 " in words


def test_identifiers_and_leaks_are_pointed_out(fit, houses):
    assert fit("houses.csv -t price --json").json["cautions"] == []
    houses.with_columns(tax=pl.col("price") / 10).with_row_index("no").write_csv("more.csv")
    told = fit("more.csv -t price").words
    assert "'no' looks like an identifier" in told and "'tax' alone predicts" in told


def test_settings_are_read_as_python_values(fit):
    settings = "--set max-depth=3 --set max_features=0.5 --set max_samples=none --set criterion=friedman_mse"
    fit(f"houses.csv -t price {settings} --set bootstrap=true --set", "categorical_features=['age']")
    wanted = {"max_depth": 3, "max_features": 0.5, "criterion": "friedman_mse", "categorical_features": ["age"]}
    assert soop.load("m.soop").get_params().items() >= (wanted | {"bootstrap": True, "max_samples": None}).items()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("houses.csv -t prise", 1, "Did you mean 'price'?"),
        ("houses.csv -t price --drop agee", 1, "Did you mean 'age'?"),
        ("houses.csv -t price --drop Price", 1, "cannot be dropped"),
        ("houses.csv -t price --weight price", 1, "Give each its own"),
        ("houses.csv -t price --weight zone", 1, "The weight 'zone' must hold numbers"),
        ("houses.csv -t zone --task regression", 1, "The target 'zone' must hold numbers"),
        ("houses.csv -t price --drop size --drop zone --drop age", 1, "no column left"),
        ("houses.csv -t price --set max_dept=3", 1, "Did you mean 'max_depth'?"),
        ("houses.csv -t price --set max_depth=deep", 1, "must be an int"),
        ("houses.csv -t price --set max_depth", 2, "NAME=VALUE"),
        ("houses.csv -t price --model forrest", 2, "'forest'"),
        ("houses.csv -t price --encoding klingon", 1, "--encoding klingon is unknown"),
        ("houses.csv", 2, "--target"),
        ("nowhere.csv -t price", 2, "does not exist"),
        ("houses.csv -t price -o ./houses.csv", 1, "same file as the input"),
        ("houses.csv -t price --report houses.csv", 1, "same file as the input"),
        ("houses.csv -t price --report ./m.soop", 1, "its own name"),
        ("houses.csv -t price --report no/such.html", 1, "cannot be written"),
        ("houses.csv -t price -o .", 1, "is a folder"),
        ("houses.csv -t price -o -", 1, "standard output"),
    ],
)
def test_a_mistake_is_named_before_any_fit(fit, line, status, message):
    before = Path("houses.csv").read_bytes()
    told = fit(line, status=status).err
    assert message in told and "Fitting" not in told
    assert [path.name for path in Path().iterdir()] == ["houses.csv"] and Path("houses.csv").read_bytes() == before


def test_a_bug_keeps_its_traceback(fit, monkeypatch):
    monkeypatch.setattr("soop._workflow.choosing.unit_for", lambda targets: np.ones(2) + np.ones(3))
    with pytest.raises(ValueError, match="broadcast"):
        fit()


def test_a_warning_is_told_plainly(fit, houses):
    houses.with_columns(town=pl.Series(["Oslo", "oslo"] * 75)).write_csv("more.csv")
    told = fit("more.csv -t price").err
    assert "Warning: Column 'town' has both 'Oslo' and 'oslo'" in told and ".py" not in told


def test_text_cannot_steer_the_terminal_and_wide_letters_line_up(fit, houses):
    names = {"size": "넓이", "age": "a\x1b[2J\u202ege"}
    houses.rename(names).with_columns(zone=pl.col("zone") + "\x07\nx").write_csv("more.csv")
    told = fit("more.csv -t price").out
    assert not set(told) & set("\x1b\x07\u202e") and r"a\x1b[2J\u202ege" in told
    korean, latin = (next(line for line in told.splitlines() if word in line) for word in ("넓이", "zone"))
    assert korean.index("number") + len("넓이") == latin.index("category")


def test_every_way_of_reading_and_every_family_has_its_option():
    assert tuple(FAMILIES) == commands.FAMILIES
    for command in (commands.fit, commands.predict, commands.evaluate, commands.compare):
        assert {each.name for each in command.params} >= {field.name for field in dataclasses.fields(ReadOptions)}


def test_a_file_in_another_encoding_is_read_as_told(fit, houses):
    Path("old.csv").write_bytes(houses.rename({"price": "가격"}).write_csv().encode("cp949"))
    assert "--encoding" in fit("old.csv -t 가격", status=1).err
    assert fit("old.csv -t 가격 --encoding cp949 --json").json["target"] == "가격"


def test_compare_shows_each_model_with_errors_and_times(soop_command):
    line = "compare houses.csv -t price --set n_estimators=20 --folds 3"
    standings, told = soop_command(f"{line} --json").json["standings"], soop_command(line)
    assert list(standings) == ["baseline", "tree", "bagging", "forest", "adaboost", "boosting", "vote"]
    assert told.out.count("best\n") == 1 and "3 folds" in told.out
    for name, standing in standings.items():
        assert f"{name} {standing['means']['rmse']:.4g} ± {standing['standard_errors']['rmse']:.4g}" in told.words


def test_export_writes_onnx_or_says_why_not(fit, soop_command, monkeypatch):
    fit()
    assert "same file" in soop_command("export m.soop -o m.soop", status=1).err
    assert "not a soop model" in soop_command("export houses.csv -o m.onnx", status=1).err
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "soop._formats.onnx.export", raising=False)
        patch.setitem(sys.modules, "onnxruntime", None)
        assert 'pip install "soop[onnx]"' in soop_command("export m.soop -o m.onnx", status=1).err
    assert soop_command("export m.soop -o m.onnx --json").json == {"output": "m.onnx"}
    assert b"zone" in Path("m.onnx").read_bytes()
    fit("houses.csv -t price --model adaboost --set n_estimators=3")
    assert "median" in soop_command("export m.soop -o m.onnx", status=1).err


def test_whole_numbers_that_are_taken_as_classes_are_pointed_out(fit, houses):
    houses.with_columns(rooms=(pl.col("price") // 120).cast(int)).drop("price").write_csv("more.csv")
    assert "pass --task regression" in fit("more.csv -t rooms --report r.html").words
    assert "pass --task regression" in Path("r.html").read_text(encoding="utf-8")
    assert "--task" not in fit("more.csv -t rooms --task classification").words


def test_part_of_a_long_name_gets_a_suggestion(fit, houses):
    houses.rename({"price": "Y house price of unit area"}).write_csv("more.csv")
    assert "Did you mean 'Y house price of unit area'?" in fit("more.csv -t price", status=1).err
