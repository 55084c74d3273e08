"""What out-of-bag results, with the calibration of intervals and sets, add to the time of a forest's fit."""

import argparse
import statistics
import time
from pathlib import Path

from benchmarks.entrants import ENTRANTS, Setting
from benchmarks.workloads import WORKLOADS


def _seconds(model, X, y):
    began = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of the real tables; without it only synthetic ones run")
    parser.add_argument("--threads", type=int)
    arguments, ratios = parser.parse_args(), []
    for name, workload in WORKLOADS["forest"].items():
        if arguments.data or not workload.is_real:
            X, y = workload.load(arguments.data)
            setting = Setting(workload.is_regression, X.shape[1], workload.n_trees, arguments.threads, [])
            models = [ENTRANTS["forest"]["soop"](setting).set_params(oob_score=score) for score in (False, "auto")]
            without, scored = map(
                min, zip(*([_seconds(model, X, y) for model in models] for _ in range(7)), strict=True)
            )
            ratios.append(scored / without)
            print(f"{name:14}{without:8.3f} s {scored / without - 1:+7.1%}", flush=True)
    print(f"{'geometric mean':24} {statistics.geometric_mean(ratios) - 1:+7.1%}")


if __name__ == "__main__":
    main()
