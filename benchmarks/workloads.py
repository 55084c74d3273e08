"""The tables that are timed. Real ones are read from a folder of Parquet files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

TARGETS = {
    "adult": "income",
    "casp": "RMSD",
    "diamonds": "price",
    "flights": "delayed",
    "letters": "lettr",
    "spam": "type",
}


class Workload(NamedTuple):
    load: Callable[[Path], tuple[Any, Any]]
    n_trees: int
    is_regression: bool = False
    is_real: bool = True
    loss: str | None = None


def _synthetic(n_rows, n_columns, n_trees, target="class", loss=None):
    """Normal columns, of which eleven bear on a noisy class, number, count or positive amount."""

    def load(_):
        generator = np.random.default_rng(0)
        X = generator.standard_normal((n_rows, n_columns), dtype=np.float32)
        linear = X[:, :10] @ np.linspace(1, 0.1, 10)
        signal = linear + X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + np.abs(X[:, 3] * X[:, 11]) - 0.6
        draw = {
            "class": lambda: (signal + generator.logistic(size=n_rows) > 0).astype(int),
            "number": lambda: signal + 0.7 * generator.logistic(size=n_rows),
            "count": lambda: generator.poisson(np.exp(signal / 4)).astype(float),
            "amount": lambda: generator.gamma(2, np.exp(signal / 4) / 2),
        }
        return X, draw[target]()

    return Workload(load, n_trees, target != "class", is_real=False, loss=loss)


def _against_scikit_learn(n_trees):
    return {
        "dense": _synthetic(62_500, 28, n_trees),
        "dense-regression": _synthetic(62_500, 28, n_trees, "number"),
        "flights": _real("flights", n_trees),
    }


def _real(name, n_trees, raw=False):
    """A shuffled table: as it is, or as float32 with codes for text and -1 for gaps."""
    is_regression = name in ("casp", "diamonds")

    def load(folder):
        path = next(folder.rglob(f"{name}.parquet"))
        frame = pd.read_parquet(path).sample(frac=1, random_state=0).reset_index(drop=True)
        target = frame.pop(TARGETS[name])
        y = target.to_numpy(float) if is_regression else pd.factorize(target, sort=True)[0]
        if raw:
            return frame, y
        codes = {column: pd.factorize(frame[column])[0] for column in frame.select_dtypes(exclude="number")}
        return np.ascontiguousarray(frame.assign(**codes).fillna(-1), np.float32), y

    return Workload(load, n_trees, is_regression)


WORKLOADS = {
    "forest": {
        "dense": _synthetic(250_000, 28, 20),
        "wide": _synthetic(25_000, 500, 20),
        "casp": _real("casp", 100),
        "flights": _real("flights", 20),
        "adult": _real("adult", 100),
        "spam": _real("spam", 100),
        "letters": _real("letters", 100),
        "diamonds": _real("diamonds", 100),
        "flights-raw": _real("flights", 20, raw=True),
        "adult-raw": _real("adult", 100, raw=True),
    },
    "boosting": {
        "dense": _synthetic(1_250_000, 28, 100),
        "wide": _synthetic(25_000, 500, 100),
        "flights": _real("flights", 100),
        "adult": _real("adult", 100),
        "spam": _real("spam", 100),
        "letters": _real("letters", 100),
        "diamonds": _real("diamonds", 100),
        "flights-raw": _real("flights", 100, raw=True),
        "adult-raw": _real("adult", 100, raw=True),
    },
    "extra-trees": _against_scikit_learn(50),
    "bagging": _against_scikit_learn(10),
    "adaboost": _against_scikit_learn(30),
    "losses": {
        loss: _synthetic(250_000, 28, 100, target, loss)
        for loss, target in {
            "absolute_error": "number",
            "huber": "number",
            "quantile": "number",
            "poisson": "count",
            "gamma": "amount",
            "tweedie": "count",
            "exponential": "class",
            "function": "number",
        }.items()
    },
}
