"""Fits and predictions from several threads, after a fork, and under Ctrl-C."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

import soop
from soop._fit.progress import Progress
from tests.reference.tables import make_table

pytestmark = pytest.mark.parametrize("kind", [soop.RandomForestClassifier, soop.GradientBoostingClassifier])
X, y, _ = make_table(6000, 10, n_classes=3, gaps=0.05)


def fit_and_predict(kind, seed=0):
    return kind(n_estimators=5, random_state=seed, max_features=3).fit(X, y).predict_proba(X)


def press_ctrl_c(*_):
    raise KeyboardInterrupt


def test_concurrent_fits(kind):
    expected = [fit_and_predict(kind, seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fit_and_predict, [kind] * 4, range(4))), expected)


def test_concurrent_predictions_from_one_fresh_model(kind):
    model = kind(n_estimators=5, random_state=0, max_features=3).fit(X, y)
    expected, sizes = fit_and_predict(kind), [6000, 1, 17, 2000] * 6
    with ThreadPoolExecutor(6) as pool:
        for found in pool.map(lambda size: model.predict_proba(X[:size]), sizes):
            assert_array_equal(found, expected[: len(found)])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_after_a_fork(kind):
    expected = fit_and_predict(kind)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(fit_and_predict(kind), expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_ctrl_c_ends_the_workers_and_keeps_the_last_fit(kind, monkeypatch):
    model = kind(n_estimators=5, random_state=0).fit(X, y)
    before = model.predict_proba(X)
    monkeypatch.setattr(Progress, "show", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=20_000, max_depth=3).fit(X, y)
    for thread in threading.enumerate():
        if thread.name == "soop":
            thread.join(30)
            assert not thread.is_alive()
    assert_array_equal(model.predict_proba(X), before)
