"""Time soop and its peers in one run, on equal threads and settings, from raw input to result."""

import argparse
import importlib.util
import os
import pickle
import statistics
import tempfile
from pathlib import Path

import joblib

from benchmarks.entrants import ENTRANTS, Setting
from benchmarks.measure import measure
from benchmarks.workloads import WORKLOADS


def _arguments():
    parser = argparse.ArgumentParser(prog="python tasks.py bench", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of the real tables; without it only synthetic ones run")
    parser.add_argument("--family", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--workload", nargs="+", choices=sorted({name for each in WORKLOADS.values() for name in each}))
    parser.add_argument("--threads", type=int, default=joblib.cpu_count())
    return parser.parse_args()


def _race(family, name, arguments, data_path):
    """Print one workload's table, and return soop's speed-ups in fitting and predicting and its share of the error."""
    workload = WORKLOADS[family][name]
    X, y = workload.load(arguments.data)
    cut = len(X) * 4 // 5
    with data_path.open("wb") as file:
        pickle.dump((X[:cut].copy(), y[:cut], X[cut:].copy(), y[cut:]), file, protocol=5)
    text = list(X.select_dtypes(exclude="number")) if hasattr(X, "columns") else []
    setting = Setting(workload.is_regression, X.shape[1], workload.n_trees, arguments.threads, text, workload.loss)
    print(f"\n{family}, {name}: {cut:,} x {X.shape[1]}, {workload.n_trees} trees")
    print(f"  {'':22}{'fit, s':>9}{'ratio':>7}{'predict, ms':>13}{'ratio':>7}{'error':>11}{'peak, MB':>10}")
    results = []
    for entrant in ENTRANTS[family]:
        if "intelex" in entrant and not importlib.util.find_spec("sklearnex"):
            continue
        results.append(result := measure(family, entrant, setting, data_path))
        ours = results[0]
        print(
            f"  {entrant:22}{result.fit_seconds:9.3f}{result.fit_seconds / ours.fit_seconds:7.1f}"
            f"{result.predict_seconds * 1e3:13.2f}{result.predict_seconds / ours.predict_seconds:7.1f}"
            f"{result.error:11.5g}{result.peak_bytes / 1e6:10.0f}",
            flush=True,
        )
    ours, *peers = results
    return (
        min(peer.fit_seconds for peer in peers) / ours.fit_seconds,
        min(peer.predict_seconds for peer in peers) / ours.predict_seconds,
        ours.error / peers[0].error,
    )


def _summarise(family, ratios):
    print(f"\n{family}: speed-up over the fastest peer, and error as a share of {list(ENTRANTS[family])[1]}'s")
    print(f"  {'':22}{'fit':>9}{'predict':>9}{'error':>9}")
    means = [statistics.geometric_mean(column) for column in zip(*ratios.values(), strict=True)]
    for name, (fit, predict, error) in (ratios | {"geometric mean": means}).items():
        print(f"  {name:22}{fit:9.2f}{predict:9.2f}{error:9.3f}")


def main():
    arguments = _arguments()
    os.environ["OMP_NUM_THREADS"] = str(arguments.threads)  # HistGradientBoosting has no parameter for it
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        for family in arguments.family:
            for name, workload in WORKLOADS[family].items():
                if name in (arguments.workload or [name]) and (arguments.data or not workload.is_real):
                    ratios.setdefault(family, {})[name] = _race(family, name, arguments, Path(folder, "data.pickle"))
    for family, of_family in ratios.items():
        _summarise(family, of_family)


if __name__ == "__main__":
    main()
