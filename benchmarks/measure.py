"""One entrant on one workload, in a process of its own, so that no library's threads or heap disturb another's."""

import multiprocessing
import pickle
import time
import warnings
from typing import NamedTuple

import numpy as np
import psutil
from joblib.externals.loky import get_reusable_executor

from benchmarks.entrants import ENTRANTS, QUANTILE


class Result(NamedTuple):
    fit_seconds: float
    predict_seconds: float
    error: float
    peak_bytes: int


def fastest(action, most_runs, seconds):
    times = []
    while len(times) < most_runs and sum(times) < seconds:
        began = time.perf_counter()
        outcome = action()
        times.append(time.perf_counter() - began)
    return min(times), outcome


def error_of(predicted, truth, loss=None):
    """The root mean squared error, of the class probabilities when classifying; for a quantile, the pinball loss."""
    if loss == "quantile":
        return float(np.mean(np.maximum(QUANTILE * (truth - predicted), (QUANTILE - 1) * (truth - predicted))))
    expected = truth if predicted.ndim == 1 else truth[:, None] == np.arange(predicted.shape[1])
    return float(np.sqrt(np.sum((predicted - expected) ** 2) / len(truth)))


def _run(family, entrant, setting, data_path, parent):
    warnings.simplefilter("ignore")
    with data_path.open("rb") as file:
        X, y, new_X, new_y = pickle.load(file)
    make, method = ENTRANTS[family][entrant], "predict" if setting.is_regression else "predict_proba"
    getattr(make(setting._replace(n_trees=2)).fit(X[:2000], y[:2000]), method)(X[:2000])
    parent.send("warm")
    parent.recv()
    watched_seconds, _ = fastest(lambda: make(setting).fit(X, y), most_runs=1, seconds=1)
    parent.send("fitted")
    fit_seconds, model = fastest(lambda: make(setting).fit(X, y), most_runs=9, seconds=2)
    predict_seconds, predicted = fastest(lambda: getattr(model, method)(new_X), most_runs=25, seconds=0.5)
    get_reusable_executor().shutdown()  # or this process would outwait its idle workers
    parent.send((min(fit_seconds, watched_seconds), predict_seconds, error_of(predicted, new_y, setting.loss)))


def measure(family, entrant, setting, data_path):
    """Watch the memory of one fit from outside, then take the best of several timed runs."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_run, args=(family, entrant, setting, data_path, theirs))
    child.start()
    theirs.close()
    ours.recv()
    watched = psutil.Process(child.pid)
    before = peak = watched.memory_info().rss
    ours.send("go")
    while not ours.poll(0.001):
        peak = max(peak, watched.memory_info().rss)
    ours.recv()
    result = Result(*ours.recv(), peak - before)
    child.join()
    return result
