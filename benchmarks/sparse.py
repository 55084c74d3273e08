"""Time and peak memory on a sparse table of 100,000 × 50,000 with 0.1% of its cells filled."""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import sparse

from benchmarks.entrants import ENTRANTS, Setting
from benchmarks.measure import error_of

RACES = {"boosting": (["soop", "LightGBM"], 100), "forest": (["soop", "scikit-learn"], 4)}


def _table(values):
    """Each of 2,000 columns bears a little on the class."""
    rng = np.random.default_rng(0)
    X = sparse.random_array((120_000, 50_000), density=0.001, format="csr", rng=rng)
    X.data[:] = X.data if values == "numbers" else 1
    effects = 3 * rng.standard_normal(50_000) * (np.arange(50_000) % 25 == 0)
    return X, (X @ effects + rng.logistic(size=120_000) > 0).astype(int)


def _run(family, entrant, values):
    (X, y), setting = _table(values), Setting(False, 50_000, RACES[family][1], -1, [])
    ENTRANTS[family][entrant](setting._replace(n_trees=1)).fit(X[:200], y[:200]).predict_proba(X[:200])
    began = time.perf_counter()
    model = ENTRANTS[family][entrant](setting).fit(X[:100_000], y[:100_000])
    fitted = time.perf_counter()
    error = error_of(model.predict_proba(X[100_000:]), y[100_000:])
    return fitted - began, time.perf_counter() - fitted, error, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", nargs="+", choices=RACES, default=list(RACES))
    print(f"{'':32}{'fit, s':>9}{'predict, s':>12}{'error':>9}{'process peak, MB':>18}")
    for family in parser.parse_args().family:
        for values in ("numbers", "ones"):
            for entrant in RACES[family][0]:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    fit, predict, error, peak = pool.submit(_run, family, entrant, values).result()
                print(f"{family:10}{values:9}{entrant:13}{fit:9.2f}{predict:12.2f}{error:9.4f}{peak:18.0f}", flush=True)


if __name__ == "__main__":
    main()
