"""soop predict and evaluate."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import soop


def numbers(column):
    return column.cast(pl.Float64).to_numpy()


def test_rows_stay_as_they_are_and_codes_stay_levels(fit, soop_command):
    fit()
    lines = ["note,AGE,zone,size", "b,10,7,100.00", "a,10,007,100.00", "c,,999,"]
    Path("new.csv").write_text("\n".join(lines))
    told = soop_command("predict m.soop new.csv --interval 0.8")
    assert [line.rsplit(",", 3)[0] for line in told.out.splitlines()] == lines
    X, model = (
        pl.DataFrame({"size": [100, 100, None], "zone": ["7", "007", "999"], "age": [10, 10, None]}),
        soop.load("m.soop"),
    )
    assert_allclose(numbers(told.table["prediction"]), model.predict(X))
    assert_allclose(numbers(told.table["lower", "upper"]), model.predict_interval(X, 0.8))
    assert np.diff(model.predict(X))[0] > 50


@pytest.mark.parametrize("labels", [("007", "07"), ("false", "true"), ("아니오", "예"), ("1", "2"), ("0.5", "1.5")])
def test_labels_keep_their_spelling(fit, soop_command, houses, labels):
    houses.with_columns(price=np.array(labels)[(houses["price"] > 250).cast(int)]).write_csv("t.csv")
    fitted = fit("t.csv -t price --json").json
    table = soop_command("predict m.soop t.csv --probabilities --interval 0.99").table
    assert table.columns[4:] == ["prediction", *(f"probability_{label}" for label in labels), "plausible"]
    assert (table["prediction"] == table["price"]).mean() > 0.95
    assert set(table["plausible"]) <= {*labels, " | ".join(labels)} and " | ".join(labels) in table["plausible"]
    assert soop_command("evaluate m.soop t.csv --json").json["metrics"] == fitted["scores"]["metrics"]


def test_reasons_name_the_values_that_move_a_prediction_most(fit, soop_command):
    fit()
    Path("new.csv").write_text("size,zone,age\n195,7,3\n115,007,3\n35,070,3\n")
    table = soop_command("predict m.soop new.csv --reasons 9").table
    assert table["reason_1"].to_list() == ["size = 195", "zone = 007", "size = 35"]
    assert np.sign(numbers(table["effect_1"])).tolist() == [1, 1, -1] and table.columns[-1] == "effect_3"


def test_a_name_that_is_taken_is_told(fit, soop_command):
    fit()
    soop_command("predict m.soop houses.csv -o once.xlsx")
    told = soop_command("predict m.soop once.xlsx -o twice.parquet --json")
    assert told.json == {"rows": 150, "added": ["prediction_2"], "output": "twice.parquet"}
    assert "already has a column 'prediction'" in told.err
    assert_allclose(*numbers(pl.read_parquet("twice.parquet")["prediction", "prediction_2"]).T)


def test_json_lines_can_be_printed(fit, soop_command):
    fit()
    rows = [json.loads(line) for line in soop_command("predict m.soop houses.csv --json").out.splitlines()]
    assert len(rows) == 150 and isinstance(rows[0]["prediction"], float)


def test_what_meant_a_gap_in_the_fit_still_does(fit, soop_command):
    fit("houses.csv -t price --na -999")
    Path("new.csv").write_text("size,zone,age\n-999,7,3\n,7,3\n0,7,3\n")
    stand_in, gap, number = soop_command("predict m.soop new.csv").table["prediction"]
    assert stand_in == gap != number


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("predict m.soop houses.csv -o houses.csv", 1, "same file"),
        ("predict m.soop houses.csv -o m.soop", 1, "same file"),
        ("predict m.soop houses.csv -o out.doc", 1, "which format"),
        ("predict m.soop houses.csv --probabilities", 1, "--interval"),
        ("predict m.soop houses.csv --interval 90", 2, "range"),
        ("predict m.soop houses.csv --interval 0.9999", 1, "rows to calibrate"),
        ("predict m.soop bad.csv -o out.csv", 1, "line 3"),
        ("predict houses.csv m.soop", 1, "not a soop model"),
        ("evaluate m.soop bad.csv", 1, "no column 'price'"),
        ("evaluate m.soop houses.csv -t size", 1, "predicts from the column 'size'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(fit, soop_command, line, status, message):
    fit()
    Path("bad.csv").write_text("size,zone,age\n1,7,3\nlarge,7,3\n")
    Path("out.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in soop_command(line, status=status).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_ctrl_c_leaves_no_output(fit, soop_command, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    fit()
    monkeypatch.setattr("soop._files.sinks.CsvSink.finish", interrupt)
    soop_command("predict m.soop houses.csv -o out.csv", status=130)
    assert not Path("out.csv").exists()


def test_evaluate_uses_the_target_and_weights_of_the_fit(fit, soop_command, houses):
    table = houses.with_columns(w=pl.col("age") % 3, price=pl.when(pl.col("age") != 5).then("price"))
    table[:100].write_csv("first.csv")
    table[100:].write_csv("later.csv")
    fitted, later = fit("first.csv -t price --weight w --json").json, table[100:].drop_nulls()
    assert soop_command("evaluate m.soop first.csv --json").json["metrics"] == fitted["scores"]["metrics"]
    assert "--weight ''" in soop_command("evaluate m.soop houses.csv", status=1).err
    misses = soop.load("m.soop").predict(later) - later["price"].to_numpy()
    for more, weights in (((), later["w"]), (("--weight", ""), None)):
        found = soop_command("evaluate m.soop later.csv --json", *more).json["metrics"]["rmse"]["value"]
        assert found == pytest.approx(np.average(misses**2, weights=weights) ** 0.5)


def test_a_training_score_is_called_one(fit, soop_command):
    fit("houses.csv -t price --model tree")
    assert soop_command("evaluate m.soop houses.csv").out.startswith("Training scores")


def test_a_model_of_an_array_takes_columns_by_position(soop_command, houses):
    X, y = houses["size", "age"].to_numpy(), houses["price"].to_numpy()
    model = soop.GradientBoostingRegressor(n_estimators=5, loss="quantile", quantile=[0.1, 0.9]).fit(X[:99], y[:99])
    model.save("m.soop")
    assert "--drop" in soop_command("predict m.soop houses.csv", status=1).err
    table = soop_command("predict m.soop houses.csv --drop zone --drop price").table
    assert_allclose(numbers(table["prediction_0.1", "prediction_0.9"]), model.predict(X))
    assert "--target" in soop_command("evaluate m.soop houses.csv", status=1).err
    assert soop_command("evaluate m.soop houses.csv -t price --drop zone --json").json["n_rows"] == 150
    assert "x1 number" in soop_command("show m.soop").words
    assert soop_command("show m.soop --json").json["scores"] is None


@pytest.mark.parametrize("kind", ["forest", "vote", "stack", "bagging"])
def test_a_model_of_a_pandas_frame_works_in_every_command(soop_command, messy, kind):
    X, y = messy
    X = X.assign(code=pd.Categorical(X["code"]))
    forest = soop.RandomForestClassifier(n_estimators=10, random_state=0)
    members = [("forest", forest), ("boost", soop.GradientBoostingClassifier(n_estimators=5))]
    model = {
        "forest": forest,
        "vote": soop.VotingClassifier(members, voting="soft"),
        "stack": soop.StackingClassifier(members, cv=2),
        "bagging": soop.BaggingClassifier(members[1][1], 3),
    }[kind]
    model.fit(X[:80], y[:80]).save("m.soop")
    X.assign(y=y).to_csv("t.csv")
    table = soop_command("predict m.soop t.csv --probabilities").table
    assert_allclose(numbers(table[:, -3:]), model.predict_proba(X))
    accuracy = soop_command("evaluate m.soop t.csv -t y --json").json["metrics"]["accuracy"]["value"]
    assert accuracy == pytest.approx(model.score(X, y))
    assert "city category" in soop_command("show m.soop").words
    explained = soop_command("predict m.soop t.csv --reasons", status=int(kind in ("stack", "bagging")))
    assert "reason_3" in explained.out or "Reasons need" in explained.err


def test_scores_say_that_rows_are_grouped_and_weighted(fit, soop_command, houses):
    houses.with_columns(w=1).write_csv("streetless.csv")
    houses.with_columns(street=pl.int_range(150) // 10, w=pl.col("age") % 3 + 1).write_csv("t.csv")
    fitted = fit("t.csv -t price --group street --weight w --json").json["scores"]
    assert soop_command("evaluate m.soop t.csv --json").json["standard_error"] == pytest.approx(
        fitted["standard_error"]
    )
    assert "15 groups. Rows count by weight." in soop_command("evaluate m.soop t.csv").words
    assert "groups" not in soop_command("evaluate m.soop streetless.csv").words


def test_the_models_levels_stay_text_where_numbers_get_their_type(fit, soop_command):
    fit()
    Path("new.csv").write_text("size,zone,age\n1.5,7,3\n")
    assert soop_command("predict m.soop new.csv --json").out.startswith('{"size":1.5,"zone":"7","age":3,')


def test_a_row_of_totals_is_not_scored(fit, soop_command, houses):
    fit()
    Path("t.csv").write_text(houses.write_csv() + f",Total,,{houses['price'].sum()}\n")
    told = soop_command("evaluate m.soop t.csv --json")
    assert "holds totals" in told.err and told.json == soop_command("evaluate m.soop houses.csv --json").json


def test_a_new_level_is_told_once_and_wide_letters_are_no_new_level(fit, soop_command):
    fit()
    Path("new.csv").write_text("size,zone,age\n90,007,3\n90,００７,3\n90,,3\n90,007.,3\n90,x,3\n", encoding="utf-8")
    told = soop_command("predict m.soop new.csv")
    assert told.err.count("Warning") == 1 and "line 5: column 'zone' has '007.', which is new" in told.err
    assert told.table["prediction"][0] == told.table["prediction"][1]
