"""Boosting, round by round, in NumPy."""

import itertools

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from soop._runtime.random import Stream
from tests.reference.random import mix, uniforms
from tests.reference.splits import Limits, audit_tree, newton, shrunk


def best_constant(y, weights, n_classes):
    if not n_classes:
        return np.array([np.average(y, weights=weights)])
    logs = np.log(np.bincount(y, weights))
    return logs[1:] - logs[0] if n_classes == 2 else logs - logs.mean()


def derivatives(y, scores, n_classes):
    """Gradients and hessians, of shape (rows, outputs)."""
    if not n_classes:
        return scores - y[:, None], np.ones_like(scores)
    if n_classes == 2:
        return expit(scores) - y[:, None], expit(scores) * expit(-scores)
    shares = softmax(scores, axis=1)
    return shares - np.eye(n_classes)[y], shares * (1 - shares) * n_classes / (n_classes - 1)


def interaction_sets(constraints, n_columns):
    if isinstance(constraints, str):
        return [set(each) for each in itertools.combinations(range(n_columns), 2 if constraints == "pairwise" else 1)]
    return constraints and [*map(set, constraints), set(range(n_columns)).difference(*constraints)]


def audit_boosting(model, X, y, weights=None):
    """Assert that every tree is a greedy Newton step from the scores before it, and return the last scores."""
    n_classes = getattr(model, "n_classes_", 0)
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    limits = Limits(
        max_depth=model.max_depth or np.inf,
        max_leaves=model.max_leaf_nodes_ or len(y),
        min_leaf_rows=model.min_samples_leaf_,
        min_rows_to_split=model.min_samples_split,
        min_leaf_weight=max(model.min_child_weight, 1e-3 if n_classes else 0.0),
        min_gain=model.min_split_gain,
        sets=interaction_sets(model.interaction_cst, X.shape[1]),
    )
    largest_step, l1 = 3.0 if n_classes else np.inf, model.l1_regularization
    scores = np.tile(best_constant(y, weights, n_classes), (len(y), 1))
    for round_number, members in enumerate(model.estimators_):
        gradients, hessians = (weights[:, None] * part for part in derivatives(y, scores, n_classes))
        for output, member in enumerate(members):
            key = mix(mix(model.random_state, Stream.ROWS), round_number)
            rows = np.flatnonzero(uniforms(key, len(y)) < model.subsample)
            criterion = newton(gradients[:, output], hessians[:, output], model.l2_regularization_, l1)
            steps = np.zeros(member.tree_.node_count)
            for leaf, inside in audit_tree(member.tree_, X, rows, criterion, limits, 1e-6 * len(y)).items():
                gradient, hessian = criterion.statistics[inside].sum(axis=0)
                steps[leaf] = -model.learning_rate * shrunk(gradient, l1) / (hessian + model.l2_regularization_)
            changes = steps.clip(-largest_step, largest_step)[member.apply(X)]
            assert_allclose(model.learning_rate * member.predict(X), changes, atol=1e-5)
            scores[:, output] += changes
    return scores
