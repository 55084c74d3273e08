"""A sparse matrix gives the model, and the predictions, of its dense form."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier

import soop
from soop._data.sparse import SparseTable

MODELS = [
    soop.DecisionTreeClassifier(),
    soop.DecisionTreeRegressor(min_samples_leaf=3, max_leaf_nodes=40),
    soop.RandomForestClassifier(4, criterion="entropy", class_weight="balanced_subsample"),
    soop.RandomForestClassifier(4, min_samples_leaf=2),
    soop.RandomForestRegressor(4),
    soop.ExtraTreesClassifier(4, min_samples_leaf=2),
    soop.ExtraTreesRegressor(4, max_features=None),
    soop.RandomForestClassifier(4, ccp_alpha=0.002),
    soop.RandomForestRegressor(2, criterion="absolute_error", max_depth=8, monotonic_cst={0: 1, 5: -1}),
    soop.ExtraTreesRegressor(2, criterion="absolute_error", max_depth=8, min_samples_leaf=2),
    soop.DecisionTreeRegressor(criterion="poisson", max_depth=12, ccp_alpha=1e-4),
    soop.ExtraTreesRegressor(4, criterion="poisson", monotonic_cst={1: 1}),
    soop.BaggingRegressor(None, 4, max_features=0.5),
    soop.AdaBoostClassifier(n_estimators=8),
    soop.AdaBoostRegressor(soop.DecisionTreeRegressor(max_depth=4), n_estimators=4),
    soop.GradientBoostingClassifier(n_estimators=6, min_samples_leaf=3),
    soop.GradientBoostingRegressor(n_estimators=6, min_samples_leaf=2, l2_regularization=3.0, max_leaf_nodes=60),
    soop.GradientBoostingRegressor(n_estimators=6, min_samples_leaf=3, subsample=0.6, max_features=0.5, loss="huber"),
    soop.GradientBoostingRegressor(n_estimators=6, min_samples_leaf=3, max_bins=4, monotonic_cst={0: 1, 5: -1}),
    soop.GradientBoostingClassifier(n_estimators=6, min_samples_leaf=3, splitter="random"),
    soop.GradientBoostingRegressor(n_estimators=6, min_samples_leaf=2, l1_regularization=1.5, max_leaf_nodes=60),
    soop.GradientBoostingRegressor(n_estimators=6, min_samples_leaf=2, interaction_cst=[range(40), range(20, 99)]),
    soop.GradientBoostingClassifier(n_estimators=6, min_samples_leaf=2, interaction_cst="pairwise", max_features=0.5),
]


def sparse_table(n_rows, seed, n_columns=150):
    """Columns from full to empty, of counts or of signed numbers, with some gaps."""
    rng = np.random.default_rng(seed)
    X = np.where(
        np.arange(n_columns) % 3, rng.normal(size=(n_rows, n_columns)), rng.integers(1, 4, (n_rows, n_columns))
    )
    X[rng.random(X.shape) < 0.03] = np.nan
    X[rng.random(X.shape) > np.maximum(np.minimum(1 / np.arange(1, n_columns + 1) ** 1.5, 1), 0.015)] = 0
    X[:, -1] = 0
    return X, np.nan_to_num(X) @ np.sin(np.arange(n_columns)) + 0.3 * rng.normal(size=n_rows)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("by_entries", [True, False], ids=["by entries", "binned"])
@pytest.mark.parametrize("seed", range(3))
def test_the_trees_are_those_of_the_dense_form(model, by_entries, seed, outputs, monkeypatch):
    monkeypatch.setattr(SparseTable, "is_mostly_zeros", by_entries)
    (X, y), new = sparse_table(900, seed), sparse_table(100, 9)[0]
    y = np.digitize(y, [0, 1][: 1 + seed % 2]) if is_classifier(model) else y
    y = np.maximum(y, 0) if getattr(model, "criterion", "") == "poisson" else y
    weights = np.random.default_rng(0).integers(0, 3, len(y)) if seed else None
    dense, thin = (
        clone(model).set_params(random_state=seed).fit(each, y, weights) for each in (X, sparse.csr_array(X))
    )
    assert dense.split_counts_.any()
    for table in (X, new, new[:1]):
        assert_array_equal(outputs(thin, sparse.csc_matrix(table)), outputs(dense, table))
        assert_array_equal(outputs(thin, table), outputs(dense, table))
    for name in ("oob_prediction_", "oob_decision_function_"):
        assert_array_equal(getattr(thin, name, 0), getattr(dense, name, 0))


@pytest.mark.parametrize(
    "model",
    [
        soop.DecisionTreeRegressor(max_depth=10),
        soop.RandomForestRegressor(2, criterion="absolute_error", max_depth=6),
        soop.RandomForestClassifier(4, criterion="entropy"),
        soop.ExtraTreesClassifier(4, min_samples_leaf=2),
        soop.RandomForestClassifier(4, monotonic_cst={1: 1, 2: -1}),
    ],
    ids=lambda model: type(model).__name__,
)
def test_several_targets_and_monotone_classes_are_as_in_the_dense_form(model, monkeypatch):
    monkeypatch.setattr(SparseTable, "is_mostly_zeros", True)
    X, y = sparse_table(900, 0)
    y = y if model.monotonic_cst else np.column_stack([y, np.nan_to_num(X[:, :9]).sum(axis=1)])
    y = y > 0 if is_classifier(model) else y
    dense, thin = (clone(model).set_params(random_state=0).fit(each, y) for each in (X, sparse.csr_array(X)))
    assert dense.split_counts_.sum() > 20
    assert_array_equal(thin.apply(X), dense.apply(X))
    assert_array_equal(thin.predict(X), dense.predict(X))


@pytest.mark.parametrize("model", [soop.RandomForestRegressor(), soop.GradientBoostingRegressor(learning_rate=0.3)])
def test_automatic_fits_and_what_they_explain_are_those_of_the_dense_form(model, monkeypatch):
    monkeypatch.setattr(SparseTable, "is_mostly_zeros", True)
    X, y = sparse_table(400, 0, 40)
    matrix = sparse.coo_array(X)
    dense, thin = (clone(model).set_params(random_state=0).fit(each, y) for each in (X, matrix))
    thin = pickle.loads(pickle.dumps(thin))
    assert_array_equal(thin.predict_interval(matrix), dense.predict_interval(X))
    questions = [
        lambda model, X: soop.inspection.shap_values(model, X).values,
        lambda model, X: soop.inspection.partial_dependence(model, X, 0).average,
        lambda model, X: soop.inspection.permutation_importance(model, X, y, n_repeats=1).importances,
        lambda model, X: soop.inspection.proximity(model, X, 3).indices,
        lambda model, X: soop.evaluate(model, X, y)["rmse"],
    ]
    if isinstance(model, soop.RandomForestRegressor):
        questions.append(lambda model, X: soop.inspection.oob_importance(model, X, y).importances)
    for ask in questions:
        assert_allclose(ask(thin, matrix), ask(dense, X))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("dtype", [np.float32, np.int8, bool])
def test_any_format_and_dtype(form, dtype):
    X, y = sparse_table(200, 0, 10)
    X = np.nan_to_num(X).astype(dtype)
    dense, thin = (
        soop.DecisionTreeRegressor(random_state=0).fit(each, y) for each in (X, sparse.coo_matrix(X).asformat(form))
    )
    assert_array_equal(thin.predict(X), dense.predict(X))


def test_repeated_unsorted_and_zero_entries_count_as_scipy_counts_them_and_are_left_as_they_are():
    matrix = sparse.csr_array(([1.0, 0.0, 2.0, -1.0, 1.0], [1, 0, 1, 0, 0], [0, 3, 5, 5]), shape=(3, 2))
    model = soop.DecisionTreeRegressor().fit(matrix, [1, 2, 4])
    assert model.predict([[0, 3], [0, 1.4]]).tolist() == [1, 3]
    assert matrix.indices.tolist() == [1, 0, 1, 0, 0]


def test_what_a_sparse_table_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="categorical_features needs a dense table"):
        soop.RandomForestRegressor(categorical_features=[0]).fit(sparse.eye_array(3), [1, 2, 3])
    with pytest.raises(ValueError, match="real numbers"):
        soop.RandomForestRegressor().fit(sparse.eye_array(3, dtype=complex), [1, 2, 3])
    with pytest.raises(ValueError, match="integers too large"):
        soop.RandomForestRegressor().fit(sparse.csr_array([[2**60], [1]]), [1, 2])
    with pytest.raises(ValueError, match="indices"):
        soop.RandomForestRegressor().fit(sparse.csr_array(([1.0], [7], [0, 1, 1]), shape=(2, 2)), [1, 2])


def test_a_frame_of_sparse_columns_stays_sparse_and_is_matched_by_name():
    X, y = sparse_table(300, 0, 30)
    plain = pd.DataFrame(X).add_prefix("c")
    plain["flag"] = y > 1
    frame = plain.astype({name: pd.SparseDtype(dtype, dtype.type(0)) for name, dtype in plain.dtypes.items()})
    dense, thin = (soop.DecisionTreeRegressor(max_depth=6, random_state=0).fit(each, y) for each in (plain, frame))
    assert isinstance(thin._read(frame.iloc[:, ::-1])[1], SparseTable)
    assert_array_equal(thin.predict(frame.iloc[:, ::-1]), dense.predict(plain))
    assert thin.set_params(categorical_features=["c3"]).fit(frame, y).is_categorical_[3]


def test_shuffling_a_sparse_column_leaves_the_gaps_of_the_others_in_place():
    X, y = sparse_table(300, 0, 5)
    model = soop.VotingRegressor([("tree", soop.DecisionTreeRegressor(random_state=0))]).fit(X, y)
    thin, dense = (soop.inspection.permutation_importance(model, each, y) for each in (sparse.csr_array(X), X))
    assert_allclose(thin.importances, dense.importances)


def test_a_table_too_large_to_be_dense_is_explained_from_its_entries_or_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("soop._data.sparse._MOST_CELLS_SPELT_OUT", 1000)
    monkeypatch.setattr("soop._data.sparse._DenseColumns.__iter__", None)
    monkeypatch.setattr(SparseTable, "is_mostly_zeros", True)
    X, y = sparse_table(200, 0)
    X = sparse.csr_array(X[:, ::-1])  # so that the chief column is the last
    model = soop.GradientBoostingRegressor(n_estimators=3, max_depth=1).fit(X, y)
    soop.report(model, X, y, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "150 columns" in page
    assert f"only {100 + np.count_nonzero(model.split_counts_[100:])} columns are listed" in page
    with pytest.raises(ValueError, match="fewer rows at a time"):
        soop.inspection.shap_values(model, X)
    with pytest.raises(ValueError, match="fewer rows or columns"):
        soop.fit_best(X, y)
