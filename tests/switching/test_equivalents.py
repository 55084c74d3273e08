"""What someone meets who brings the parameters of scikit-learn, LightGBM or XGBoost."""

import inspect
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import ensemble
from sklearn.metrics import get_scorer_names

import soop
from soop._cli.main import main
from soop._estimators.equivalents import EQUIVALENTS, VALUES, counterpart
from soop._estimators.loading import ESTIMATORS
from tests.manual import ROOT
from tests.reference.tables import make_table

X, y, _ = make_table(400, 3, n_values=30)
CLASSIFIER, REGRESSOR = soop.GradientBoostingClassifier, soop.GradientBoostingRegressor
RANKER = soop.GradientBoostingRanker


def names_of(kind):
    return {*kind().get_params(), *inspect.signature(kind.fit).parameters}


def test_every_foreign_name_leads_to_one_of_ours_or_to_a_reason():
    for owner, table in EQUIVALENTS.items():
        kinds = [kind for kind in ESTIMATORS.values() if owner in (each.__name__ for each in kind.__mro__)]
        for theirs, ours, note in table:
            for name in theirs.split():
                wanted = f" {ours} " if ours else note
                assert wanted and any(wanted in (counterpart(name, kind) or "") for kind in kinds), name


def test_the_manual_gives_each_foreign_name_and_value_beside_ours():
    page = (ROOT / "docs" / "switching.md").read_text(encoding="utf-8")
    rows = [set(re.findall(r"[\w:-]+", " ".join(re.findall("`(.*?)`", line)))) for line in page.splitlines()]
    pairs = [(each.theirs, each.ours) for table in EQUIVALENTS.values() for each in table]
    for theirs, ours in pairs + [(theirs, str(ours)) for _, theirs, ours in VALUES]:
        for name in theirs.split():
            assert any({name, ours or name} <= row for row in rows), name


@pytest.mark.parametrize(
    ("library", "prefix"),
    [
        ("lightgbm", "LGBM"),
        ("xgboost", "XGB"),
        (ensemble.__name__, "GradientBoosting"),
        (ensemble.__name__, "HistGradientBoosting"),
    ],
)
def test_no_parameter_of_a_peer_is_left_without_advice(library, prefix):
    peer = pytest.importorskip(library)
    for task, kind in (("Classifier", CLASSIFIER), ("Regressor", REGRESSOR), ("Ranker", RANKER)):
        names = names_of(getattr(peer, prefix + task)) if hasattr(peer, prefix + task) else set()
        of_classes = set() if kind is CLASSIFIER else {"class_weight", "scale_pos_weight"}
        assert [name for name in names - of_classes if not counterpart(name, kind)] == []


@pytest.mark.parametrize(
    ("kind", "name", "remedy"),
    [
        (REGRESSOR, "num_leaves", "Set the parameter max_leaf_nodes instead"),
        (REGRESSOR, "eval_set", "Pass X_val to fit instead"),
        (REGRESSOR, "monitor", "Pass callbacks to fit instead. .* one argument"),
        (REGRESSOR, "device", "Leave it out. soop runs on the CPU"),
        (REGRESSOR, "learning_rat", "Did you mean 'learning_rate'|It takes X, y"),
        (CLASSIFIER, "alpha", "l1_regularization"),
        (RANKER, "objective", "Leave it out. A ranker is LambdaMART"),
        (RANKER, "group", "Pass qid to fit"),
        (soop.RandomForestRegressor, "seed", "random_state"),
        (soop.RandomForestRegressor, "booster", "It takes "),
    ],
)
def test_a_foreign_name_is_refused_with_ours_wherever_it_is_given(kind, name, remedy):
    with pytest.raises(TypeError, match=f"{name}.*({remedy})"):
        kind(**{name: 1})
    with pytest.raises(TypeError, match=f"{name}.*({remedy})"):
        kind().fit(X, y, **{name: 1})
    with pytest.raises(ValueError, match=f"{name}.*({remedy})"):
        kind().set_params(**{name: 1})


def test_our_own_name_in_the_wrong_place_is_sent_to_the_right_one():
    with pytest.raises(TypeError, match="Pass callbacks to fit"):
        REGRESSOR(callbacks=[])
    with pytest.raises(TypeError, match=r"Set the parameter ccp_alpha instead\.$"):
        soop.DecisionTreeRegressor().fit(X, y, ccp_alpha=0.1)


@pytest.mark.parametrize(("name", "theirs", "ours"), VALUES)
def test_a_foreign_value_is_refused_with_one_that_is_taken(name, theirs, ours):
    kind = CLASSIFIER if ours == "log_loss" else REGRESSOR
    assert ours in get_scorer_names() if name == "scoring" else kind._parameters[name].admits(ours)
    for word in theirs.split():
        with pytest.raises(ValueError, match=re.escape(f"Use {name}={ours!r}.")):
            kind(**{name: int(word) if word[-1].isdigit() and word[0] in "-02" else word}).fit(X, y > 0)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": "binary"}, r"not 'binary'\.$"),
        ({"loss": "rank:ndcg"}, "GradientBoostingRanker"),
        ({"alpha": 10}, "l1_regularization"),
        ({"early_stopping": 10}, "n_iter_no_change"),
        ({"validation_fraction": None}, "callbacks"),
    ],
)
def test_a_value_with_another_meaning_is_explained(parameters, message):
    with pytest.raises(ValueError, match=message):
        REGRESSOR(**parameters).fit(X, y)


def test_an_alpha_without_effect_is_not_passed_over():
    with pytest.warns(UserWarning, match="l1_regularization"):
        REGRESSOR(n_estimators=1, alpha=0.5).fit(X, y)


def test_lightgbms_callbacks_are_refused():
    with pytest.raises(ValueError, match="n_iter_no_change"):
        REGRESSOR().fit(X, y, callbacks=[pytest.importorskip("lightgbm").early_stopping(5)])


@pytest.mark.parametrize(("setting", "remedy"), [("reg_lambda=1", "l2_regularization"), ("max_depth=-1", "depth=None")])
def test_the_command_names_our_equivalent(setting, remedy, tmp_path, capsys):
    table, model = str(ROOT / "examples" / "penguins.csv"), str(tmp_path / "m.soop")
    assert main(["fit", table, "-t", "species", "-o", model, "--set", setting]) == 1
    assert remedy in capsys.readouterr().err


@pytest.mark.parametrize("has_classes", [False, True])
@pytest.mark.parametrize(
    ("theirs", "ours", "value"),
    [
        ("reg_lambda", "l2_regularization", 20.0),
        ("reg_alpha", "l1_regularization", 4.0),
        ("min_split_gain", "min_split_gain", 9.0),
        ("min_child_weight", "min_child_weight", 20.5),
    ],
)
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_penalties_have_the_units_of_the_peers(library, theirs, ours, value, has_classes):
    peer, target = pytest.importorskip(library), (y > 0).astype(int) if has_classes else y
    shared, task = (
        {"n_estimators": 2, "learning_rate": 0.5, "max_depth": 4},
        "Classifier" if has_classes else "Regressor",
    )
    if library == "lightgbm":
        other = getattr(peer, f"LGBM{task}")(min_child_samples=0, min_data_in_bin=1, verbose=-1)
    else:
        other = getattr(peer, f"XGB{task}")(reg_lambda=0, min_child_weight=1e-3, base_score=target.mean())
        theirs = theirs.replace("min_split_gain", "gamma")
    other.set_params(**shared | {theirs: value, "n_jobs": 1})
    model = getattr(soop, f"GradientBoosting{task}")(min_samples_leaf=1, **shared)

    def predictions(each):
        # One column, since LightGBM drops from a branch any column that once had no split good enough.
        return getattr(each.fit(X[:, :1], target), "predict_proba", each.predict)(X[:, :1])

    plain, expected = predictions(model), predictions(other)
    assert_allclose(predictions(model.set_params(**{ours: value})), expected, atol=1e-4)
    assert not np.allclose(plain, expected, atol=1e-2)


@pytest.mark.parametrize(
    ("theirs", "ours", "value"),
    [("min_impurity_decrease", "min_split_gain", 0.02), ("min_weight_fraction_leaf", "min_child_weight", 0.1)],
)
def test_scikit_learns_shares_become_ours_by_the_number_of_rows(theirs, ours, value):
    shared, weights = {"n_estimators": 3, "max_depth": 4, "min_samples_leaf": 1}, np.linspace(1, 9, len(y))
    expected = ensemble.GradientBoostingRegressor(**shared | {theirs: value}).fit(X, y, weights).predict(X)
    assert_allclose(REGRESSOR(**shared | {ours: value * len(y)}).fit(X, y, weights).predict(X), expected, atol=1e-5)
    assert not np.allclose(REGRESSOR(**shared).fit(X, y, weights).predict(X), expected, atol=1e-2)


def test_the_manuals_settings_give_xgboosts_default_model():
    expected = pytest.importorskip("xgboost").XGBRegressor(n_estimators=5, n_jobs=1).fit(X, y).predict(X)
    sizes = {"max_depth": 6, "max_leaf_nodes": None, "min_samples_leaf": 1, "min_child_weight": 1}
    model = REGRESSOR(n_estimators=5, learning_rate=0.3, l2_regularization=1, **sizes)
    assert_allclose(model.fit(X, y).predict(X), expected, atol=1e-4)
