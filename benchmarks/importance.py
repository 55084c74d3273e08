"""Importances beside scikit-learn's permutation_importance: python -m benchmarks.importance [--data FOLDER]

Each library fits its own model of the same size, and shuffles each column once. Fits are not timed. The last
column is the correlation between the two libraries' mean importances.
"""

import argparse
import functools
import time
from pathlib import Path

import numpy as np
from sklearn import ensemble
from sklearn.inspection import permutation_importance
from threadpoolctl import threadpool_limits

import soop
from benchmarks.workloads import _real, _synthetic


def forests(X, y, is_regression, n_trees, n_threads):
    """Fully grown trees, with the same number of columns drawn at each node."""
    name = "RandomForestRegressor" if is_regression else "RandomForestClassifier"
    shared = {"max_features": "sqrt", "min_samples_leaf": 1, "random_state": 0, "n_jobs": n_threads}
    ours, theirs = (getattr(library, name)(n_trees, **shared).fit(X, y) for library in (soop, ensemble))
    return functools.partial(soop.inspection.oob_importance, ours, X, y), theirs


def boosters(X, y, is_regression, n_trees, n_threads):
    name = "GradientBoostingRegressor" if is_regression else "GradientBoostingClassifier"
    shared = {"max_leaf_nodes": 31, "learning_rate": 0.1, "early_stopping": False, "random_state": 0}
    ours = getattr(soop, name)(n_estimators=n_trees, n_jobs=n_threads, **shared).fit(X, y)
    theirs = getattr(ensemble, "Hist" + name)(max_iter=n_trees, **shared).fit(X, y)
    return functools.partial(soop.inspection.permutation_importance, ours, X, y, n_repeats=1, max_rows=None), theirs


def timed(action):
    began = time.perf_counter()
    outcome = action()
    return time.perf_counter() - began, outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with casp, diamonds and flights as Parquet files")
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    workloads = {
        "dense": _synthetic(options.rows, 28, options.trees),
        "dense-regression": _synthetic(options.rows, 28, options.trees, "number"),
    } | {name: _real(name, options.trees) for name in (("casp", "diamonds", "flights") if options.data else ())}
    print(f"{'':42}{'rows':>8}{'soop, s':>10}{'scikit-learn, s':>17}{'ratio':>8}{'agreement':>11}")
    for name, workload in workloads.items():
        X, y = (each[: options.rows] for each in workload.load(options.data))
        for make in (forests, boosters):
            with threadpool_limits(options.threads):
                ours, peer = make(X, y, workload.is_regression, options.trees, options.threads)
                theirs = functools.partial(permutation_importance, peer, X, y, n_repeats=1, random_state=0)
                ours()  # compiles
                (fast, found), (slow, expected) = timed(ours), timed(theirs)
            agreement = np.corrcoef(found.importances_mean, expected.importances_mean)[0, 1]
            figures = f"{len(y):8}{fast:10.3f}{slow:17.3f}{slow / fast:8.1f}{agreement:11.3f}"
            print(f"{ours.func.__name__:24}{name:18}{figures}", flush=True)


if __name__ == "__main__":
    main()
