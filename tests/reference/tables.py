"""Seeded random tables."""

import numpy as np


def make_table(n_rows, n_columns=4, n_classes=0, n_values=None, gaps=0.0, seed=0):
    """Columns, a noisy target that depends on the first few, and uneven weights.

    Given `n_values`, no column has more distinct values than that.
    """
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n_rows, n_columns))
    if n_values:
        X = np.floor((X + 2) / 4 * n_values) * 4 / n_values - 2
    y = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 0] * X[:, -1] / 2 + rng.normal(0, 0.5, n_rows)
    if n_classes:
        y = y.argsort().argsort() * n_classes // n_rows
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y, rng.lognormal(0, 1, n_rows)


def make_levels(n_levels, rows_each, seed=0):
    """A column of shuffled codes, and for each row its level's effect, which is -1 or 1."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(n_levels), rows_each))
    return codes, rng.choice([-1.0, 1.0], n_levels)[codes]
