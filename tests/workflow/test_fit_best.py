"""Choosing, scoring and calibrating a model on rows that it did not train on."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import soop
from soop._formats.container import read_document, write_document
from soop._workflow import choosing
from soop._workflow.families import FAMILIES, new_models
from soop._workflow.problem import pose
from soop._workflow.reasons import effects_of

FEW = {"n_estimators": 20}


def uneven(n_rows, seed=0):
    """The noise is five times as large in one town."""
    rng = np.random.default_rng(seed)
    x, town = rng.normal(size=n_rows), rng.choice(["calm", "wild"], n_rows)
    y = 2 * x + rng.normal(size=n_rows) * np.where(town == "wild", 1.5, 0.3)
    return pl.DataFrame({"x": x, "town": town, "noise": rng.random(n_rows), "y": y})


@pytest.fixture
def always_blend(monkeypatch):
    monkeypatch.setattr(choosing, "_LEAST_GAIN", -10.0)


@pytest.mark.parametrize(
    ("y", "n_classes"),
    [
        (["a", "b", "c"] * 20, 3),
        ([True, False] * 30, 2),
        ([0.5, 1.5] * 30, 2),
        ([1.0, 2.0, 3.0] * 20, 3),
        (pd.Series(list(range(15)) * 4, dtype="category"), 15),
        (np.array([1, 2, 3] * 20, object), 3),
        ([1.5, 2.0, 3.0] * 20, 0),
        (list(range(12)) * 5, 0),
        (list(range(10)) * 2, 0),
    ],
)
def test_the_task_is_told_from_the_values(y, n_classes):
    classes = pose(np.zeros((len(y), 1)), y, None, None, (), None).classes
    assert (0 if classes is None else len(classes)) == n_classes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [f"row {number}" for number in range(60)]}, "too few of each"),
        ({"y": np.arange(60).astype("M8[D]")}, "is a date"),
        ({"y": [1] * 60}, "nothing to learn"),
        ({"y": [1, 2] + [None] * 58}, "the table has 2"),
        ({"y": [1, 2]}, "one value for each"),
        ({"groups": [None, 1, 2] * 20}, "20 rows have no value"),
        ({"groups": [1] * 60}, "no group can be held out"),
        ({"parameters": {"loss": "quantile"}}, "--model boosting"),
        ({"model": "boosting", "parameters": {"scoring": "good"}}, "such as 'r2'"),
        ({"task": "ranking"}, "task must be"),
        ({"model": "boost"}, "Did you mean 'boosting'"),
        ({"parameters": {"forrest__max_depth": 1}}, "Did you mean 'forest'"),
        ({"parameters": {"forest__learning_rate": 1}}, "no parameter of RandomForestRegressor"),
    ],
)
def test_what_cannot_be_fitted_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        soop.fit_best(uneven(60), **{"y": "y"} | arguments)


@pytest.mark.parametrize("convert", [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow, pl.DataFrame.clone])
def test_columns_may_be_named_or_given_in_any_frame(convert):
    table = uneven(60).with_columns(y=pl.when(pl.col("x") < 1).then("y"))
    named = soop.fit_best(convert(table), "y", sample_weight="noise", model="tree")
    given = soop.fit_best(convert(table["x", "town"]), table["y"].to_list(), sample_weight=table["noise"], model="tree")
    assert_allclose(named.predict(pa.table(table)), given.predict(table))
    assert soop.describe(named).rows_without_target == table["y"].null_count() > 0


def test_a_parameter_goes_to_whichever_model_has_it():
    parameters = {"forest__max_depth": 2, "max_depth": 5, "learning_rate": 0.3}
    (vote,) = new_models(["voting"], True, parameters | {"voting": "hard"}, 0).values()
    for models in (new_models(["forest", "boosting"], True, parameters, 0), vote.named_estimators):
        forest, booster = models.values()
        assert (forest.max_depth, forest.voting, booster.max_depth, booster.learning_rate) == (2, "soft", 5, 0.3)
    assert vote.voting == "hard"


def test_candidates_are_judged_by_the_weighted_predictions_that_their_one_fit_gave(always_blend, caplog):
    table = uneven(200)
    with caplog.at_level("INFO", "soop"):
        blend = soop.fit_best(table, "y", sample_weight="noise")
    assert "fold" not in caplog.text
    held = [member.estimator.oob_prediction_ for member in blend.estimators_]
    held.append(np.average(held, axis=0, weights=blend.weights))
    errors = [np.average((each - table["y"].to_numpy()) ** 2, weights=table["noise"]) ** 0.5 for each in held]
    assert_allclose([candidate.loss for candidate in soop.describe(blend).candidates], errors)


def test_one_model_is_kept_where_a_blend_does_not_help():
    with pytest.warns(UserWarning, match="forest__max_depth has no effect"):
        model = soop.fit_best(uneven(200), "y", parameters={"forest__max_depth": 1})
    assert isinstance(model, soop.GradientBoostingRegressor)


@pytest.mark.parametrize("family", [None, *FAMILIES])
def test_scores_and_intervals_hold_for_new_rows_after_saving(family, always_blend, tmp_path):
    parameters = {"min_samples_leaf": 5} if family == "tree" else {"n_estimators": 40}
    soop.fit_best(uneven(1000), "y", model=family, parameters=parameters).save(tmp_path / "m.soop")
    model, new = soop.load(tmp_path / "m.soop"), uneven(3000, seed=1)
    found = soop.evaluate(model, new, new["y"])
    assert soop.describe(model).scores["rmse"] == pytest.approx(found["rmse"], rel=0.1)
    assert found["coverage"] == pytest.approx(0.9, abs=0.035)
    widths, is_wild = np.ptp(model.predict_interval(new), axis=1), (new["town"] == "wild").to_numpy()
    assert widths[is_wild].mean() > 1.5 * widths[~is_wild].mean()


@pytest.mark.parametrize("family", [None, "tree", "adaboost", "stacking"])
def test_sets_hold_for_new_rows_though_a_class_has_one_row(family, always_blend):
    table, new = (each.with_columns(y=(pl.col("y") > 0).cast(int)) for each in (uneven(600), uneven(2000, seed=1)))
    table[0, "y"] = 2
    parameters = {"min_samples_leaf": 30} if family == "tree" else FEW
    sets = soop.fit_best(table, "y", model=family, parameters=parameters).predict_set(new, 0.95)
    assert 0.92 < sets[np.arange(len(new)), new["y"]].mean() < 0.99


@pytest.mark.parametrize("family", [None, "tree"])
def test_groups_keep_copies_of_a_row_from_flattering_the_score(family):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.random(40), "y": rng.normal(size=40), "g": range(40)})[np.arange(200) % 40]
    assert soop.describe(soop.fit_best(table, "y", drop=["g"], model=family)).scores["r2"] > 0.9
    assert soop.describe(soop.fit_best(table, "y", groups="g", model=family)).scores["r2"] < 0.2


def test_a_booster_that_holds_out_a_part_is_judged_with_the_forest_on_just_those_rows():
    table = uneven(2400)
    model = soop.fit_best(table, "y", parameters=FEW | {"early_stopping": True, "validation_fraction": 0.5})
    forest = soop.RandomForestRegressor(random_state=0, **FEW).fit(table.drop("y"), table["y"])
    booster = model.estimators_[1].estimator if isinstance(model, soop.VotingRegressor) else model
    misses = (forest.oob_prediction_ - table["y"].to_numpy())[~np.isnan(booster.oob_prediction_)]
    assert soop.describe(model).scores.n_rows == np.isfinite(misses).sum() <= 1200
    assert soop.describe(model).candidates[0].loss == pytest.approx(np.nanmean(misses**2) ** 0.5)


def test_a_long_table_is_checked_on_fewer_folds(monkeypatch):
    monkeypatch.setattr(choosing, "_ENOUGH_ROWS", 30)
    assert soop.describe(soop.fit_best(uneven(100), "y", model="tree")).scores.n_rows == 40


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_blends_effects_add_up_and_it_exports(n_classes, always_blend, tmp_path):
    table = uneven(200).with_columns(flat=0)
    y = np.digitize(table["y"], [0, 1.5][: n_classes - 1]) if n_classes else table["y"]
    blend = soop.fit_best(table, y, drop=["y"], parameters=FEW | ({} if n_classes else {"loss": "huber"}))
    predictions = blend.predict_proba(table) if n_classes else blend.predict(table)[:, None]
    for code, own in enumerate(predictions.T):
        effects = effects_of(blend, table, np.full(200, code) if n_classes else None)
        assert np.ptp(own - effects.sum(axis=1)) < 1e-7
        assert np.abs(effects).mean(axis=0).argmax() == 0 and not effects[:, -1].any()
    blend.to_onnx(tmp_path / "m.onnx")


def test_effects_under_a_log_link_are_in_the_targets_unit():
    table = uneven(200)
    model = soop.GradientBoostingRegressor(loss="poisson", **FEW).fit(table.drop("y"), table["y"].abs())
    assert np.ptp(model.predict(table) - effects_of(model, table, None).sum(axis=1)) < 1e-7


@pytest.mark.parametrize("change", [{"rows": "many"}, {"extra": 1}, {"columns": [("x",)]}, {"dropped": "x"}])
def test_wrong_notes_are_refused(change, tmp_path):
    path = tmp_path / "m.soop"
    soop.fit_best(uneven(30), "y", model="tree").save(path)
    document = read_document(path)
    write_document(path, document | {"notes": document["notes"] | change})
    with pytest.raises(soop.ModelFileError, match="notes"):
        soop.load(path)


def test_a_new_fit_forgets_the_notes():
    table = uneven(30)
    assert soop.describe(soop.fit_best(table, "y", model="tree").fit(table["x", "town"], table["noise"])).scores is None


def test_compare_agrees_with_a_loop_over_the_groups():
    table = uneven(90).with_columns(g=np.arange(90) % 3)
    found = soop.compare(table, "y", groups="g", parameters=FEW)
    models = new_models(["tree", "bagging", "forest", "adaboost", "boosting"], False, FEW, 0)
    errors = {name: [] for name in found.standings}
    for group in range(3):
        train, test = table.filter(pl.col("g") != group), table.filter(g=group)
        X, y = train.drop("y", "g"), train["y"]
        grouped = {name: {} if name in ("tree", "adaboost") else {"groups": train["g"]} for name in models}
        predicted = {name: model.fit(X, y, **grouped[name]).predict(test) for name, model in models.items()}
        for name, each in (predicted | {"vote": np.mean([*predicted.values()], axis=0), "baseline": y.mean()}).items():
            errors[name].append(np.mean((each - test["y"].to_numpy()) ** 2) ** 0.5)
    for name, standing in found.standings.items():
        assert standing.means["rmse"] == pytest.approx(np.mean(errors[name]))
        assert standing.standard_errors["rmse"] == pytest.approx(np.std(errors[name], ddof=1) / 3**0.5)
    assert found.n_folds == 3 and found.to_frame()["model"].tolist() == list(errors)


@pytest.mark.parametrize("family", ["boosting", "tree", "adaboost", None])
def test_a_column_that_was_only_memorised_does_not_count_as_important(family, always_blend):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.normal(size=400), "noise": rng.random(400)})
    memorising = {"boosting": {"n_estimators": 200, "min_samples_leaf": 1}, None: FEW | {"bootstrap": False}}
    y = table["x"] + rng.normal(size=400)
    found = soop.describe(soop.fit_best(table, y, model=family, parameters=memorising.get(family)))
    assert "held out from copies" in found.importance_basis
    assert abs(found.importances["noise"]) < 0.15 * found.importances["x"]


def test_copying_rows_within_their_groups_does_not_shrink_the_standard_error():
    table = uneven(40)
    model, copies = soop.fit_best(uneven(50, seed=1), "y", model="tree"), np.arange(400) % 40
    once = soop.evaluate(model, table, table["y"])
    grouped = soop.evaluate(model, table[copies], table["y"][copies], groups=copies)
    assert grouped.standard_error == pytest.approx(once.standard_error * (40 / 39) ** 0.5)
    assert "40 groups" in repr(grouped) and "groups" not in repr(once)


@pytest.mark.parametrize("n_groups", [2, 3, 5])
def test_a_stack_makes_do_with_few_groups(n_groups):
    model = soop.fit_best(uneven(90), "y", groups=np.arange(90) % n_groups, model="stacking", parameters=FEW)
    assert soop.describe(model).scores.n_groups == n_groups


def test_repeated_rows_are_pointed_out_unless_chance_or_groups_explain_them():
    def cautions(table, **arguments):
        return " ".join(soop.describe(soop.fit_best(table, "y", model="tree", **arguments)).cautions)

    copies = np.arange(120) % 100
    assert "20 rows repeat" in cautions(uneven(100)[copies])
    assert "repeat" not in cautions(uneven(100)[copies], groups=copies)
    coarse = uneven(200).select("town", x=pl.col("x").round(), y=pl.col("y") > 0)
    assert "repeat" not in cautions(coarse)
