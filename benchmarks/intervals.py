"""The coverage and width of default models' 90% intervals, on a fifth of each real regression table."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

import soop

FAMILIES = ["RandomForest", "Bagging", "GradientBoosting"]


def _measure(family, X, y, seed):
    train, test = np.split(np.random.default_rng(seed).permutation(len(X)), [len(X) * 4 // 5])
    model = getattr(soop, family + "Regressor")(random_state=0).fit(X.iloc[train], y[train])
    lower, upper = model.predict_interval(X.iloc[test], 0.9).T
    # The constant width that covers just as many of these very rows.
    coverage = np.mean((lower <= y[test]) & (y[test] <= upper))
    constant = 2 * np.quantile(np.abs(model.predict(X.iloc[test]) - y[test]), coverage)
    return coverage, np.mean(upper - lower) / constant


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of tables, with their index.json")
    folder = parser.parse_args().data
    print(f"{'':20}{'':18}{'coverage':>9}{'width over a constant one':>27}")
    for entry in json.loads((folder / "index.json").read_text()):
        X = pd.read_parquet(folder / entry["file"])
        if entry["task"] == "regression" and len(X) >= 2000:
            y = X.pop(entry["target"]).to_numpy(float)
            for family in FAMILIES:
                found = [_measure(family, X, y, seed) for seed in range(5 if len(X) < 10_000 else 1)]
                coverage, width = np.mean(found, axis=0)
                print(f"{entry['name']:20}{family:18}{coverage:9.1%}{width:27.2f}", flush=True)


if __name__ == "__main__":
    main()
