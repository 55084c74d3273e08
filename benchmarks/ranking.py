"""GradientBoostingRanker beside LightGBM's LGBMRanker: seconds to fit, and NDCG@10 on new queries."""

import argparse
import functools
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import ndcg_score

import soop
from benchmarks.measure import fastest

SHAPES = [(50_000, 10), (5000, 100), (50, 10_000)]  # queries, and the rows of each


def _soop(X, y, qid, threads, **parameters):
    return soop.GradientBoostingRanker(n_jobs=threads, random_state=0, **parameters).fit(X, y, qid=qid)


def _lightgbm(X, y, qid, threads):
    """Its defaults are soop's for 100 rounds. The rows must be sorted by query."""
    return lightgbm.LGBMRanker(n_jobs=threads, verbose=-1).fit(X, y, group=np.unique(qid, return_counts=True)[1])


ENTRANTS = {"LightGBM": _lightgbm, "soop": functools.partial(_soop, n_estimators=100), "soop, defaults": _soop}


def _synthetic(n_queries, size, seed):
    generator, qid = np.random.default_rng(seed), np.repeat(np.arange(n_queries), size)
    X = generator.standard_normal((len(qid), 50), dtype=np.float32)
    signal = X[:, :10] @ np.linspace(1, 0.1, 10) + X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2])
    liking = signal + generator.normal(size=len(qid)) + generator.normal(size=n_queries)[qid]
    return X, np.digitize(liking, [0, 2.5, 4.5, 6.5]), qid


def _folds(path, n_repeats=8):
    X = pd.read_parquet(path).sort_values("query_id", kind="stable")
    y, qid = X.pop("relevance").to_numpy(), np.unique(X.pop("query_id"), return_inverse=True)[1]
    for seed in range(n_repeats):
        folds = np.random.default_rng(seed).permutation(qid.max() + 1)[qid] % 5
        for fold in range(5):
            yield [(X.to_numpy()[rows], y[rows], qid[rows]) for rows in (folds != fold, folds == fold)]


def _ndcg(model, X, y, qid):
    queries = np.split(np.stack([2.0**y - 1, model.predict(X)]), np.flatnonzero(np.diff(qid)) + 1, axis=1)
    return np.mean([ndcg_score([gains], [scores], k=10) if np.ptp(gains) else 1 for gains, scores in queries])


def _compare(title, splits, threads):
    for name, fit in ENTRANTS.items():
        found = []
        for train, test in splits:
            seconds, model = fastest(functools.partial(fit, *train, threads), most_runs=3, seconds=10 / len(splits))
            found.append((seconds, _ndcg(model, *test)))
        seconds, ndcg = np.mean(found, axis=0)
        print(f"{title:28}{name:16}{seconds:8.2f} s{ndcg:9.4f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="a folder with lambdarank.parquet; without it only synthetic tables run"
    )
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    for fit in ENTRANTS.values():  # to compile
        fit(*_synthetic(100, 10, 0), arguments.threads)
    if arguments.data:
        _compare("lambdarank, 8 x 5 folds", list(_folds(arguments.data / "lambdarank.parquet")), arguments.threads)
    for n_queries, size in SHAPES:
        split = _synthetic(n_queries, size, 0), _synthetic(min(n_queries, 2000), size, 1)
        _compare(f"{n_queries:,} queries of {size:,}", [split], arguments.threads)


if __name__ == "__main__":
    main()
