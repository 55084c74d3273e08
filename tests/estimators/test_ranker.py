"""The ranker as a user meets it."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GridSearchCV, GroupKFold

import soop
from soop._cli.main import main
from tests.reference.ranking import lambdas


def searches(n_queries=40, seed=0):
    """Interleaved queries. Relevance follows `match` and `shop`, and `mood` lifts all of a query's rows alike."""
    rng = np.random.default_rng(seed)
    numbers = rng.permutation(np.repeat(np.arange(n_queries), rng.integers(5, 30, n_queries)))
    X = pd.DataFrame({"match": rng.normal(size=len(numbers)), "mood": rng.normal(size=n_queries)[numbers]})
    X["shop"] = rng.choice(["north", "south", None], len(X))
    liking = X["match"] + (X["shop"] == "north") + X["mood"] + rng.normal(0, 0.3, len(X))
    return X, np.digitize(liking, [0, 1, 2]), np.char.add("q", numbers.astype(str))


X, y, qid = searches()
NEW = dict(zip(("X_val", "y_val", "qid_val"), searches(seed=1), strict=True))


def ranker(**parameters):
    return soop.GradientBoostingRanker(**{"n_estimators": 10, "random_state": 0} | parameters)


def ndcgs(y, scores, qid, k=10):
    masks = (qid == each for each in np.unique(qid))
    return np.array([ndcg_score([2.0 ** y[m] - 1], [scores[m]], k=k) if y[m].any() else 1 for m in masks])


def test_the_defaults_learn_the_order_and_hold_out_whole_queries():
    model = soop.GradientBoostingRanker(random_state=0).fit(X, y, qid=qid)
    assert model.score(NEW["X_val"], NEW["y_val"], qid=NEW["qid_val"]) > 0.95
    held_out = ndcgs(y, model.oob_prediction_, qid).mean()
    assert model.validation_score_[1:].max() == pytest.approx(held_out, abs=0.005)
    assert model.curves_["train"][-1] == pytest.approx(model.score(X, y, qid=qid), abs=0.03)
    held = np.isfinite(ranker(early_stopping=True).fit(X, y, qid=qid).oob_prediction_)
    assert len(set(qid[held])) == 4 and set(qid[held]).isdisjoint(qid[~held])


def test_a_round_is_a_weighted_newton_step():
    start, weights = np.random.default_rng(0).uniform(0.5, 2, (2, len(y)))
    model = ranker(n_estimators=1, max_leaf_nodes=4).fit(X, y, weights, qid=qid, init_score=start)
    derivatives, leaves = np.zeros((2, len(y))), model.apply(X)[:, 0]
    for rows in (qid == each for each in set(qid)):
        derivatives[:, rows] = lambdas(y[rows], start[rows], 30) * weights[rows]
    steps = [-derivatives[0, leaves == leaf].sum() / derivatives[1, leaves == leaf].sum() for leaf in leaves]
    assert_allclose(model.predict(X, init_score=start), start + 0.1 * np.array(steps), rtol=1e-5)


def test_curves_and_stopping_go_by_ndcg():
    model = ranker(n_estimators=200, ndcg_at=3, n_iter_no_change=5).fit(X, y, qid=qid, **NEW)
    assert model.n_estimators_ == model.curves_["validation"].argmax() + 1 == len(model.curves_["validation"]) - 5
    for name, (table, truth, ids) in {"train": (X, y, qid), "validation": NEW.values()}.items():
        expected = [ndcgs(truth, scores, ids, 3).mean() for scores in model.staged_predict(table)]
        assert_allclose(model.curves_[name][: model.n_estimators_], expected)
        assert model.score(table, truth, qid=ids) == pytest.approx(expected[-1])


def test_a_query_counts_by_its_weight_and_rows_of_no_weight_are_absent():
    of_query, numbers = np.random.default_rng(0).uniform(size=40), np.unique(qid, return_inverse=True)[1]
    weights, kept = of_query[numbers], np.arange(len(y)) % 7 > 0
    model = ranker().fit(X, y, weights * kept, qid=qid)
    assert_allclose(model.predict(X), ranker().fit(X[kept], y[kept], weights[kept], qid=qid[kept]).predict(X))
    expected = np.average(ndcgs(y[kept], model.predict(X[kept]), qid[kept]), weights=of_query)
    assert model.score(X, y, weights * kept, qid=qid) == pytest.approx(expected) == model.curves_["train"][-1]


def test_neither_interleaving_nor_ids_nor_threads_change_the_model():
    together, numbers = np.argsort(qid, kind="stable"), np.unique(qid, return_inverse=True)[1]
    expected = ranker(n_jobs=1).fit(X, y, qid=qid).predict(X)
    assert_array_equal(ranker().fit(X.iloc[together], y[together], qid=qid[together]).predict(X), expected)
    for ids in (-0.5 * numbers, pd.to_datetime(numbers, unit="D"), pd.Categorical(qid), qid.tolist()):
        assert_array_equal(ranker().fit(X, y, qid=ids).predict(X), expected)
    tuned = [ranker(n_estimators="auto", subsample=0.7, n_jobs=n).fit(X, y, qid=qid) for n in (1, 2)]
    assert_array_equal(*(each.predict(X) for each in tuned))
    assert not hasattr(tuned[0], "oob_score_")


def test_one_query_is_enough_unless_some_must_be_held_out():
    one = np.zeros(len(y))
    assert soop.GradientBoostingRanker().fit(X, y, qid=one).score(X, y, qid=one) > 0.95
    with pytest.raises(ValueError, match="no row can be held out"):
        ranker(early_stopping=True).fit(X, y, qid=one)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"qid": None}, "needs qid="),
        ({"qid": [10, 20]}, "qid has 2 values"),
        ({"qid": np.where(y == 3, np.nan, 1)}, "qid contains NaN"),
        ({"qid": np.arange(len(y))}, "No training query has two rows of different"),
        ({"y": y - 1}, "from 0 to 31.* y runs from -1 to 2"),
        ({"y": y * 100}, "runs from 0 to 300"),
        ({"qid_val": qid}, "qid_val needs X_val"),
        (NEW | {"qid_val": None}, "needs qid_val="),
        (NEW | {"y_val": NEW["y_val"] * 0}, "No validation query"),
        (NEW | {"y_val": NEW["y_val"] - 1}, "validation target runs from -1"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        ranker().fit(**{"X": X, "y": y, "qid": qid} | changes)


def test_a_warm_start_from_a_file_equals_one_fit(tmp_path):
    ranker(n_estimators=4, subsample=0.7).fit(X, y, qid=qid).save(tmp_path / "ranker.soop")
    warm = soop.load(tmp_path / "ranker.soop").set_params(warm_start=True, n_estimators=10).fit(X, y, qid=qid)
    whole = ranker(subsample=0.7).fit(X, y, qid=qid)
    assert_allclose(warm.predict(X), whole.predict(X), atol=1e-6)
    assert_allclose(warm.train_score_, whole.train_score_)


def test_a_warm_start_goes_on_in_the_folds_of_an_automatic_fit():
    model = ranker(n_estimators="auto", warm_start=True).fit(X, y, qid=qid)
    n_rounds, before = model.n_estimators_, model.predict(X)
    model.set_params(n_estimators=n_rounds + 5).fit(X, y, qid=qid)
    stages = list(model.staged_predict(X))
    assert len(stages) == n_rounds + 5
    assert_allclose(stages[n_rounds - 1], before)
    assert model.curves_["validation"][-1] == pytest.approx(ndcgs(y, model.oob_prediction_, qid).mean())


def test_callbacks_see_the_negated_ndcg_and_can_stop_the_fit():
    seen = []
    model = ranker(early_stopping=False).fit(
        X, y, qid=qid, callbacks=[seen.append, lambda done: done.number == 4], **NEW
    )
    assert model.n_estimators_ == len(seen) == 4
    assert -seen[-1].train_loss == pytest.approx(model.score(X, y, qid=qid))
    assert -seen[-1].validation_loss == pytest.approx(model.score(NEW["X_val"], NEW["y_val"], qid=NEW["qid_val"]))


@pytest.mark.parametrize("limit", [{"min_samples_split": 0.5}, {"min_child_weight": 3.0}], ids=str)
def test_limits_on_nodes_make_smaller_trees(limit):
    assert 0 < ranker(**limit).fit(X, y, qid=qid).split_counts_.sum() < ranker().fit(X, y, qid=qid).split_counts_.sum()


def test_a_search_routes_qid_to_fit_and_score():
    search = GridSearchCV(ranker(), {"min_samples_leaf": [10_000, 5]}, cv=GroupKFold(2), error_score="raise")
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        search.fit(X, y, qid=qid, groups=qid)
    with sklearn.config_context(enable_metadata_routing=True):
        assert search.fit(X, y, qid=qid, groups=qid).best_params_ == {"min_samples_leaf": 5}


def test_it_is_explained_and_drawn():
    model = ranker(monotonic_cst={"match": 1}).fit(X, y, qid=qid)
    shap = soop.inspection.shap_values(model, X)
    assert_allclose(shap.values.sum(axis=1) + shap.base_values, model.predict(X), atol=1e-9)
    assert (np.diff(soop.inspection.partial_dependence(model, X, "match").average) >= 0).all()
    assert any("match" in text.get_text() for text in soop.plot.tree(model, ax=Figure().subplots()).texts)
    assert soop.plot.learning_curve(model, ax=Figure().subplots()).get_ylabel() == "NDCG@10"
    for function in (soop.evaluate, soop.inspection.permutation_importance, soop.plot.learning_curve):
        with pytest.raises(ValueError, match="A ranker has no"):
            function(model, X, y)


def test_a_saved_ranker_serves_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = ranker(n_estimators="auto", ndcg_at=5).fit(X, y, qid=qid)
    model.save("m.soop")
    for copy in (soop.load("m.soop"), pickle.loads(pickle.dumps(model))):
        assert copy.score(X, y, qid=qid) == model.score(X, y, qid=qid)
    X.assign(query=qid, y=y).to_csv("t.csv", index=False)
    for command in ("predict m.soop t.csv -o out.csv --reasons 1", "export m.soop -o m.onnx", "show m.soop"):
        assert not main(command.split())
    assert "The task is ranking" in " ".join(capsys.readouterr().out.split())
    assert_allclose(pd.read_csv("out.csv")["prediction"], model.predict(X))
    for command in ("evaluate m.soop t.csv", "predict m.soop t.csv --interval 0.9"):
        assert main(command.split())
        assert "A ranker has no" in capsys.readouterr().err
