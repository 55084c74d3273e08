"""SHAP values beside XGBoost's and LightGBM's own: python -m benchmarks.attributions [--data FOLDER]

Each library explains its own trees, grown on the same rows to the same limits, with the same threads. A time is the
best of several runs. Trees still differ a little in size, so the ratios compare times per leaf.
That understates the lead of a forest of many classes, where one of soop's leaves serves them all.
"""

import argparse
import functools
from pathlib import Path

import lightgbm
import numpy as np
import xgboost

import soop
from benchmarks.measure import fastest
from benchmarks.workloads import WORKLOADS

TABLES = ("dense", "casp", "adult", "letters")
SHAPES = {"31 leaves": (31, 100), "255 leaves": (255, 100), "forest": (None, 10)}  # the most leaves, and the rounds


def fit_soop(X, y, n_classes, n_leaves, n_rounds, threads):
    common = {"n_estimators": n_rounds, "n_jobs": threads, "random_state": 0, "verbose": False}
    if n_leaves:
        kind = soop.GradientBoostingClassifier if n_classes else soop.GradientBoostingRegressor
        model = kind(max_leaf_nodes=n_leaves, min_samples_leaf=20, learning_rate=0.1, **common).fit(X, y)
    else:
        kind = soop.RandomForestClassifier if n_classes else soop.RandomForestRegressor
        model = kind(max_features=0.33, min_samples_leaf=1, **common).fit(X, y)
    n_trees = model.apply(X[:1]).size
    return functools.partial(soop.inspection.shap_values, model), model.split_counts_.sum() + n_trees


def fit_xgboost(X, y, n_classes, n_leaves, n_rounds, threads):
    objective = {0: "reg:squarederror", 2: "binary:logistic"}.get(n_classes, "multi:softprob")
    settings = {"objective": objective, "max_depth": 0, "nthread": threads} | {"num_class": n_classes * (n_classes > 2)}
    if n_leaves:
        settings |= {"grow_policy": "lossguide", "max_leaves": n_leaves, "eta": 0.1}
    else:
        settings |= {"num_parallel_tree": n_rounds, "subsample": 0.632, "colsample_bynode": 0.33}
        settings |= {"eta": 1, "lambda": 0, "min_child_weight": 1e-3}
    model = xgboost.train(settings, xgboost.DMatrix(X, y), n_rounds if n_leaves else 1)
    n_found = sum(tree.count("leaf=") for tree in model.get_dump())
    return lambda rows: model.predict(xgboost.DMatrix(rows, nthread=threads), pred_contribs=True), n_found


def fit_lightgbm(X, y, n_classes, n_leaves, n_rounds, threads):
    objective = {0: "regression", 2: "binary"}.get(n_classes, "multiclass")
    settings = {"objective": objective, "num_class": n_classes if n_classes > 2 else 1, "num_threads": threads}
    settings |= {"num_leaves": n_leaves or min(len(X), 131_072), "verbose": -1}
    if not n_leaves:
        settings |= {"boosting": "rf", "bagging_fraction": 0.632, "bagging_freq": 1, "feature_fraction_bynode": 0.33}
        settings |= {"min_data_in_leaf": 1, "histogram_pool_size": 500}
    model = lightgbm.train(settings, lightgbm.Dataset(X, y), n_rounds)
    n_found = model.feature_importance().sum() + model.num_trees()
    return functools.partial(model.predict, pred_contrib=True, num_threads=threads), n_found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of Parquet files; without it only synthetic data is used")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 100, 2000], help="the numbers of rows to explain")
    parser.add_argument("--train", type=int, default=20_000, help="the most rows to fit on")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    print(f"XGBoost {xgboost.__version__}, LightGBM {lightgbm.__version__}, {options.threads} threads")
    print(f"{'':27}{'leaves':^27}{'milliseconds':^30}{'times faster than':>20}")
    names = "".join(f"{name:>{width}}" for width in (9, 10) for name in ("soop", "XGBoost", "LightGBM"))
    print(f"{'table':9}{'trees':11}{'rows':>7}{names}{'XGBoost':>10}{'LightGBM':>10}")
    for name in options.tables:
        workload = WORKLOADS["forest"][name]
        if workload.is_real and options.data is None:
            continue
        X, y = (part[: options.train] for part in workload.load(options.data))
        n_classes = 0 if workload.is_regression else len(np.unique(y))
        for shape in options.shapes:
            fits = (
                fit(X, y, n_classes, *SHAPES[shape], options.threads) for fit in (fit_soop, fit_xgboost, fit_lightgbm)
            )
            explainers, leaves = zip(*fits, strict=True)
            for explain in explainers:
                explain(X[:1])
            for n_rows in options.rows:
                seconds = np.array([fastest(functools.partial(each, X[:n_rows]), 25, 1)[0] for each in explainers])
                ratios = seconds[1:] / leaves[1:] / (seconds[0] / leaves[0])
                cells = [f"{each:9}" for each in leaves] + [f"{each:10.2f}" for each in (*seconds * 1000, *ratios)]
                print(f"{name:9}{shape:11}{len(X[:n_rows]):7}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
