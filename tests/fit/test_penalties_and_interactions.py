"""Boosting's L1 term and interaction constraints."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import soop
from tests.fit.test_boosting import fit_and_audit, new_booster
from tests.reference.tables import make_table


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize(
    "constraints", ["pairwise", "no_interactions", [{0, 1}], [(0, 1, 2), [2, 3], {1, 3, 4}], [[0], []]], ids=str
)
def test_each_split_is_the_best_that_its_branch_allows(n_classes, constraints):
    X, y, weights = make_table(300, 6, n_classes, n_values=40, gaps=0.1)
    fit_and_audit(n_classes, X, y, weights, interaction_cst=constraints, max_leaf_nodes=20)


@pytest.mark.parametrize("parameters", [{}, {"n_estimators": "auto"}, {"max_features": 1, "loss": "huber"}])
def test_columns_of_different_sets_add_up(messy, parameters, tmp_path):
    X, y = messy
    target = y * X["code"]

    def effects_of_code(model):
        return model.predict(X.assign(code=4)) - model.predict(X.assign(code=0))

    model = new_booster(0, **{"n_estimators": 20} | parameters)
    assert np.ptp(effects_of_code(model.fit(X, target))) > 0.1
    model.set_params(interaction_cst=[{"size", 1}, frozenset(["code"])]).fit(X, target).save(tmp_path / "model.soop")
    assert np.ptp(effects_of_code(model)) < 1e-12 < effects_of_code(model).min()
    assert_array_equal(soop.load(tmp_path / "model.soop").fit(X, target).predict(X), model.predict(X))


def test_columns_are_drawn_among_those_allowed():
    X = np.random.default_rng(0).normal(size=(500, 30))
    model = new_booster(0, n_estimators=10, max_features=1, interaction_cst="no_interactions").fit(X, X.sum(axis=1))
    for tree in model.estimators_.ravel():
        assert tree.get_n_leaves() == 8
        assert np.count_nonzero(tree.split_counts_) == 1


@pytest.mark.parametrize("constraints", [[0, 1], ["size", "city"], [["sise"]], [[5]], "pairs", iter([[0]])])
def test_wrong_constraints_are_refused(messy, constraints):
    with pytest.raises(ValueError, match="interaction_cst"):
        new_booster(0, interaction_cst=constraints).fit(*messy)


@pytest.mark.parametrize("factor", [2.0**-600, 2.0**600])
@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_l1_is_in_the_units_of_the_gradient(loss, factor):
    X, y, _ = make_table(300)
    y = np.abs(y)
    plain, scaled = (new_booster(0, loss=loss, l1_regularization=5 * each).fit(X, y * each) for each in (1, factor))
    assert_allclose(scaled.predict(X) / factor, plain.predict(X), atol=1e-5)
    assert not np.allclose(plain.predict(X), new_booster(0, loss=loss).fit(X, y).predict(X), atol=1e-2)


@pytest.mark.parametrize("factor", [2.0**-600, 1, 2.0**600])
def test_min_child_weight_is_in_the_units_of_the_hessian(factor):
    X, y, _ = make_table(300)
    y = np.abs(y) * factor
    # In the first round each row's Poisson hessian is the mean target.
    model = new_booster(0, loss="poisson", n_estimators=1, min_child_weight=39.5 * y.mean()).fit(X, y)
    expected = new_booster(0, loss="poisson", n_estimators=1, min_samples_leaf=40).fit(X, y)
    assert_array_equal(model.predict(X), expected.predict(X))


def test_a_huge_l1_term_leaves_the_constant():
    X, y, _ = make_table(300)
    assert_allclose(new_booster(0, l1_regularization=1e308).fit(X, y).predict(X), y.mean())


def test_l1_keeps_monotone_constraints():
    X, y, _ = make_table(1000, 2)
    model = new_booster(0, n_estimators=20, l1_regularization=3.0, monotonic_cst=[1, 0]).fit(X, y)
    sweeps = np.column_stack([np.tile(np.linspace(-2, 2, 50), 30), np.repeat(X[:30, 1], 50)])
    changes = np.diff(model.predict(sweeps).reshape(30, 50))
    assert changes.min() >= -1e-12 and changes.max() > 1e-3
