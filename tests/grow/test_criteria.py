"""The rarer criteria and several targets, against the definitions and against scikit-learn."""

import numpy as np
import pytest
import sklearn.tree
from numpy.testing import assert_allclose
from scipy.special import xlogy

import soop
from tests.reference.splits import goes_left
from tests.reference.tables import make_table

CRITERIA = ["squared_error", "absolute_error", "poisson", "gini", "entropy"]


def make_task(criterion, n_targets, n_rows=70, **options):
    X, y, weights = make_table(n_rows, 3, **options)
    Y = y[:, None] * [1, -1, 0.3][:n_targets] + np.random.default_rng(1).normal(size=(n_rows, n_targets))
    if criterion in ("gini", "entropy"):
        Y = np.digitize(Y, [0, 1]) % [2, 3, 3][:n_targets]
    elif criterion == "poisson":
        Y = np.exp(Y / 3) * (Y > -1)
    return X.astype(np.float32).astype(float), Y.squeeze(), weights


def new_tree(criterion, library=soop, **parameters):
    kind = library.DecisionTreeClassifier if criterion in ("gini", "entropy") else library.DecisionTreeRegressor
    return kind(criterion=criterion, random_state=0, **parameters)


def loss_of(criterion, y, weights):
    """Impurity times weight."""
    if y.ndim == 2:
        return np.mean([loss_of(criterion, column, weights) for column in y.T])
    if criterion == "absolute_error":
        return (np.abs(y[:, None] - y) @ weights).min()
    if criterion in ("gini", "entropy"):
        shares = np.bincount(y, weights) / weights.sum()
        return weights.sum() * (
            1 - shares @ shares if criterion == "gini" else -xlogy(shares, shares).sum() / np.log(2)
        )
    mean = np.average(y, weights=weights)
    return weights @ (xlogy(y, y / max(mean, 1e-300)) if criterion == "poisson" else (y - mean) ** 2)


def least_loss(criterion, X, y, weights):
    losses = [np.inf]
    for values in X.T:
        for threshold in np.unique(values):
            for left in (values <= threshold, ~(values > threshold)):
                sides = (left, ~left)
                if all(side.any() and (criterion != "poisson" or y[side].any(axis=0).all()) for side in sides):
                    losses.append(sum(loss_of(criterion, y[side], weights[side]) for side in sides))
    return min(losses)


def walk(tree, X):
    pending = [(0, np.arange(len(X)))]
    while pending:
        node, rows = pending.pop()
        yield node, rows
        if tree.children_left[node] >= 0:
            left = goes_left(tree, node, X[rows])
            pending += [(tree.children_left[node], rows[left]), (tree.children_right[node], rows[~left])]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_targets", [1, 3])
@pytest.mark.parametrize(("gaps", "n_values"), [(0, None), (0.2, 6)])
def test_every_split_is_a_best_one_and_impurities_are_right(criterion, n_targets, gaps, n_values):
    X, y, weights = make_task(criterion, n_targets, 50, gaps=gaps, n_values=n_values)
    tree = new_tree(criterion, max_depth=3).fit(X, y, weights).tree_
    nodes = dict(walk(tree, X))
    losses = {node: loss_of(criterion, y[rows], weights[rows]) for node, rows in nodes.items()}
    assert tree.n_leaves > 3
    for node, rows in nodes.items():
        assert_allclose(tree.impurity[node], losses[node] / weights[rows].sum(), rtol=1e-5, atol=1e-9)
        if (left := tree.children_left[node]) >= 0:
            best = least_loss(criterion, X[rows], y[rows], weights[rows])
            assert_allclose(losses[left] + losses[left + 1], best, atol=1e-8)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_targets", [1, 2])
@pytest.mark.parametrize(
    "limits", [{"max_depth": 3}, {"max_leaf_nodes": 7}, {"min_impurity_decrease": 0.008}, {"ccp_alpha": 0.012}]
)
def test_predictions_are_those_of_scikit_learn(criterion, n_targets, limits):
    X, y, weights = make_task(criterion, n_targets, 300)
    ours, theirs = (
        new_tree(criterion, library, min_samples_leaf=8, **limits).fit(X, y, weights)
        for library in (soop, sklearn.tree)
    )
    assert ours.get_n_leaves() == theirs.get_n_leaves() > 1
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-10)
    assert_allclose(ours.tree_.value[ours.apply(X)], theirs.tree_.value[theirs.apply(X)], atol=1e-10)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)


@pytest.mark.parametrize("criterion", ["absolute_error", "poisson"])
@pytest.mark.parametrize("kind", [soop.RandomForestRegressor, soop.ExtraTreesRegressor])
def test_a_forest_s_gains_and_leaves_are_those_of_its_rows(criterion, kind):
    X, y, _ = make_task(criterion, 2, 600, gaps=0.1)
    X = np.hstack([np.zeros((len(X), 35)), X])
    for member in kind(2, criterion=criterion, max_depth=4, bootstrap=False, random_state=0).fit(X, y).estimators_:
        tree = member.tree_
        assert tree.n_leaves > 8
        for node, rows in walk(tree, X):
            assert_allclose(tree.impurity[node], loss_of(criterion, y[rows], np.ones(len(rows))) / len(rows), atol=1e-4)
            if tree.children_left[node] < 0:
                centre = np.median(y[rows], axis=0) if criterion == "absolute_error" else y[rows].mean(axis=0)
                assert_allclose(tree.value[node, :, 0], centre)
                assert criterion != "poisson" or centre.all()


@pytest.mark.parametrize(("criterion", "power"), [("squared_error", 2), ("absolute_error", 1), ("poisson", 1)])
@pytest.mark.parametrize("parameter", ["ccp_alpha", "min_impurity_decrease"])
def test_the_unit_of_the_targets_does_not_matter(criterion, power, parameter):
    X, y, weights = make_task(criterion, 2)
    plain, scaled = (
        new_tree(criterion, **{parameter: 0.02 * unit**power}).fit(X, y * unit, weights) for unit in (1, 2.0**40)
    )
    assert 1 < plain.get_n_leaves() < 40
    assert_allclose(scaled.predict(X), plain.predict(X) * 2.0**40)
    assert_allclose(scaled.tree_.impurity, plain.tree_.impurity * 2.0 ** (40 * power), rtol=1e-5)


@pytest.mark.parametrize(("y", "fault"), [([1, -1], "negative"), ([0, 0], "all zeros")])
def test_poisson_needs_counts(y, fault):
    with pytest.raises(ValueError, match=fault):
        soop.RandomForestRegressor(criterion="poisson").fit([[0], [1]], y)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_targets", [1, 2])
def test_the_pruning_path_is_that_of_scikit_learn_and_each_alpha_prunes_its_step(criterion, n_targets):
    X, y, weights = make_task(criterion, n_targets, 300)
    ours, theirs = (
        new_tree(criterion, library, min_samples_leaf=12).cost_complexity_pruning_path(X, y, weights)
        for library in (soop, sklearn.tree)
    )
    for name in ("ccp_alphas", "impurities"):
        assert_allclose(ours[name][ours.ccp_alphas > 1e-9], theirs[name][theirs.ccp_alphas > 1e-9], rtol=1e-5)
    for alpha, impurity in zip(ours.ccp_alphas, ours.impurities, strict=True):
        tree = new_tree(criterion, min_samples_leaf=12, ccp_alpha=alpha).fit(X, y, weights).tree_
        leaves = tree.children_left < 0
        assert_allclose(np.average(tree.impurity[leaves], weights=tree.weighted_n_node_samples[leaves]), impurity, 1e-5)
    assert tree.node_count == 1


@pytest.mark.parametrize("max_leaf_nodes", [None, 30])
def test_a_pruned_forest_s_leaves_hold_the_shares_of_their_rows(max_leaf_nodes, tmp_path):
    X, y, _ = make_table(400, 3, 4, gaps=0.1)
    model = soop.ExtraTreesClassifier(12, ccp_alpha=0.005, max_leaf_nodes=max_leaf_nodes, random_state=0).fit(X, y)
    model.save(tmp_path / "model")
    for member in soop.load(tmp_path / "model").estimators_:
        assert member.get_n_leaves() < 30
        for node, rows in walk(member.tree_, X):
            assert_allclose(member.tree_.value[node, 0], (y[rows, None] == model.classes_).mean(axis=0), atol=1e-6)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_monotone_trees_are_those_of_scikit_learn(criterion):
    X, y, weights = make_task(criterion, 1, 400)
    ours, theirs = (
        new_tree(criterion, library, min_samples_leaf=15, max_depth=4, monotonic_cst=[1, -1, 0]).fit(X, y, weights)
        for library in (soop, sklearn.tree)
    )
    assert ours.get_n_leaves() > 3
    assert_allclose(ours.tree_.value[ours.apply(X)], theirs.tree_.value[theirs.apply(X)], atol=1e-10)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("limits", [{}, {"max_leaf_nodes": 40, "ccp_alpha": 1e-4}])
def test_predictions_are_monotone(criterion, family, limits):
    X, y, weights = make_task(criterion, 1, 500, gaps=0.1)
    has_classes = criterion in ("gini", "entropy")
    kind = getattr(soop, family + ("Classifier" if has_classes else "Regressor"))
    model = kind(*[5] * (family != "DecisionTree"), criterion=criterion, monotonic_cst={0: 1, 1: -1}, **limits)
    model.set_params(random_state=0).fit(X, y, weights)
    for column, direction in ((0, 1), (1, -1)):
        grid = np.repeat(X[:60], 50, axis=0)
        grid[:, column] = np.tile(np.linspace(np.nanmin(X), np.nanmax(X), 50), 60)
        found = model.predict_proba(grid)[:, 1] if has_classes else model.predict(grid)
        steps = np.diff(found.reshape(60, 50)) * direction
        assert steps.min() == 0 < steps.max()
