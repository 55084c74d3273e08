"""Error and time with no parameters given, beside each peer with none given, on a folder of real tables.

A fifth of the rows is held out, five times over for tables under 10,000 rows.
"""

import argparse
import importlib
import json
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.entrants import Prepared
from benchmarks.measure import error_of

ANY = float("inf")
FAMILIES = {
    # The module, the stem of the class, its arguments, and the most levels that it takes as categories.
    "RandomForest": {"scikit-learn": ("sklearn.ensemble", "RandomForest", {"n_jobs": -1, "random_state": 0}, 0)},
    "GradientBoosting": {
        "CatBoost": ("catboost", "CatBoost", {"verbose": 0, "allow_writing_files": False}, None),
        "LightGBM": ("lightgbm", "LGBM", {"verbose": -1}, ANY),
        "XGBoost": ("xgboost", "XGB", {"enable_categorical": True}, ANY),
    },
}


def _model(entrant, task, text):
    module, stem, arguments, most_levels = entrant
    own = {"cat_features": text} if module == "catboost" else {}
    model = getattr(importlib.import_module(module), stem + task)(**arguments, **own)
    return model if module == "soop" else Prepared(model, text, most_levels)


def _measure(entrant, X, y, is_regression):
    """The mean error, and the seconds of all the fits."""
    errors, seconds, text = [], 0.0, list(X.select_dtypes(exclude=["number", "bool"]))
    for seed in range(5 if len(X) < 10_000 else 1):
        train, test = np.split(np.random.default_rng(seed).permutation(len(X)), [len(X) * 4 // 5])
        model, began = _model(entrant, "Regressor" if is_regression else "Classifier", text), time.perf_counter()
        model.fit(X.iloc[train], y[train])
        seconds += time.perf_counter() - began
        errors.append(error_of((model.predict if is_regression else model.predict_proba)(X.iloc[test]), y[test]))
    return np.mean(errors), seconds


def _read(folder, entry):
    X = pd.read_parquet(folder / entry["file"])
    target, is_regression = X.pop(entry["target"]), entry["task"] == "regression"
    y = target.to_numpy(float) if is_regression else pd.factorize(target, sort=True)[0]
    return X.set_axis([f"c{position}" for position in range(X.shape[1])], axis=1), y, is_regression


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of tables, with their index.json")
    parser.add_argument("--skip", nargs="+", default=[], help="tables to leave out")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    entries = json.loads((arguments.data / "index.json").read_text())
    entries = [entry for entry in entries if entry["task"] != "ranking" and entry["name"] not in arguments.skip]
    for family, peers in FAMILIES.items():
        ours, ratios, totals = ("soop", family, {"random_state": 0}, None), [], defaultdict(float)
        for is_regression in (False, True):  # loads the kernels
            _measure(ours, pd.DataFrame(np.random.default_rng(0).random((200, 3))), np.arange(200) % 2, is_regression)
        for entry in entries:
            table = _read(arguments.data, entry)
            found = {name: _measure(entrant, *table) for name, entrant in ({"soop": ours} | peers).items()}
            ratios.append(found["soop"][0] / min(found[name][0] for name in peers))
            for name, (_, seconds) in found.items():
                totals[name] += seconds
            times = "  ".join(f"{name} {seconds:6.2f} s" for name, (_, seconds) in found.items())
            print(f"{entry['name']:24}{ratios[-1]:.3f}  {times}", flush=True)
        median, most = np.median(ratios), np.quantile(ratios, 0.9, method="lower")
        print(
            f"{family}: median {median:.3f}, nine in ten {most:.3f}, worst {max(ratios):.3f} of the best peer's error"
        )
        print("  ".join(f"{name} {seconds:.1f} s" for name, seconds in totals.items()), end="\n\n")


if __name__ == "__main__":
    main()
