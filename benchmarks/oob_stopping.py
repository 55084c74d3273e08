"""Where out-of-bag stopping ends a fit, beside a validation set: python -m benchmarks.oob_stopping FOLDER

Both use subsample=0.5 and a patience of 30. Figures are means over three splits into 80% and 20%.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, mean_squared_error

import soop
from benchmarks.workloads import TARGETS


def one_split(X, y, is_regression, seed):
    train, test = np.split(np.random.default_rng(seed).permutation(len(X)), [len(X) * 4 // 5])
    kind = soop.GradientBoostingRegressor if is_regression else soop.GradientBoostingClassifier
    for how in ("oob", True):
        model = kind(n_estimators=3000, subsample=0.5, early_stopping=how, random_state=seed).fit(
            X.iloc[train], y[train]
        )
        yield model.n_estimators_
        if is_regression:
            yield mean_squared_error(y[test], model.predict(X.iloc[test]))
        else:
            yield log_loss(y[test], model.predict_proba(X.iloc[test]))


def main(folder):
    print(f"{'':10}{'rounds, oob':>13}{'validation':>12}{'test loss, oob / validation':>30}")
    for name, target in TARGETS.items():
        X = pd.read_parquet(next(Path(folder).rglob(f"{name}.parquet")))
        y = X.pop(target).to_numpy()
        runs = [list(one_split(X, y, name in ("casp", "diamonds"), seed)) for seed in range(3)]
        oob_rounds, oob_loss, rounds, loss = np.mean(runs, axis=0)
        print(f"{name:10}{oob_rounds:13.0f}{rounds:12.0f}{oob_loss / loss:30.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
