"""How many threads run, how they meet, and how they are cancelled."""

import time

import joblib
import numpy as np
import pytest

from soop._runtime.compiler import kernel
from soop._runtime.threads import barrier, new_gate, run_on_ranges, run_tasks, run_threads, threads_for, usable_threads


@kernel
def count_in_step(gate, thread, n_rounds, counts):
    """Return how often another thread was seen to be ahead or behind."""
    n_out_of_step = 0
    for count in range(1, n_rounds + 1):
        counts[thread] = count
        barrier(gate, len(counts))
        for other in counts:
            n_out_of_step += other != count
        barrier(gate, len(counts))
    return n_out_of_step


def press_ctrl_c(*_):
    raise KeyboardInterrupt


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr("soop._runtime.threads._cores", lambda _: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize("n_threads", [1, 2, 9])
def test_barrier_keeps_threads_in_step(n_threads):
    gate, counts, results = new_gate(), np.zeros(n_threads, np.int64), []
    run_threads(lambda thread: results.append(count_in_step(gate, thread, 100, counts)), n_threads, gate)
    assert results == [0] * n_threads
    assert (counts == 100).all()


@pytest.mark.parametrize("failing", [0, 2])
@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
@pytest.mark.parametrize("while_waiting", [None, lambda: None], ids=["caller works", "caller waits"])
def test_error_frees_the_threads_at_a_barrier(failing, error, while_waiting):
    gate, counts, ended = new_gate(), np.zeros(3, np.int64), []
    count_in_step(new_gate(), 0, 0, counts)

    def work(thread):
        if thread == failing:
            raise error
        try:
            count_in_step(gate, thread, 1, counts)
        finally:
            ended.append(thread)

    with pytest.raises(error):
        run_threads(work, 3, gate, while_waiting)
    assert len(ended) == 2


def test_ctrl_c_cancels_endless_kernels():
    gate, counts, ended = new_gate(), np.zeros(2, np.int64), []
    count_in_step(new_gate(), 0, 0, counts)

    def work(thread):
        try:
            count_in_step(gate, thread, 2**62, counts)
        finally:
            ended.append(thread)

    with pytest.raises(KeyboardInterrupt):
        run_threads(work, 2, gate, while_waiting=press_ctrl_c)
    assert sorted(ended) == [0, 1]


def test_error_drops_the_remaining_tasks():
    gate, begun = new_gate(), []

    def task(index, _):
        begun.append(index)
        if index == 0:
            raise ZeroDivisionError
        while not gate.any():
            time.sleep(0.001)

    with pytest.raises(ZeroDivisionError):
        run_tasks(task, 1000, 3, gate)
    assert len(begun) <= 3


@pytest.mark.parametrize("size", [0, 1, 2, 99, 100, 301])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_ranges_cover_everything_once(size, n_threads):
    ranges = []
    run_on_ranges(lambda start, stop: ranges.append(range(start, stop)), size, n_threads, longest=50)
    assert sorted(index for each in ranges for index in each) == list(range(size))
    assert all(0 < len(each) <= 50 for each in ranges)


@pytest.mark.usefixtures("eight_cores")
class TestUsableThreads:
    @pytest.mark.parametrize(("n_jobs", "expected"), [(None, 8), (-1, 8), (-2, 7), (-99, 1), (3, 3), (99, 8)])
    def test_n_jobs(self, n_jobs, expected):
        assert usable_threads(n_jobs) == expected

    def test_small_work_takes_one_thread(self):
        assert (threads_for(1000, None), threads_for(1e12, None)) == (1, 8)

    def test_joblib_sets_the_default(self):
        with joblib.parallel_config(n_jobs=3):
            assert (usable_threads(None), usable_threads(5)) == (3, 5)

    def test_worker_process_keeps_to_its_share(self, monkeypatch):
        monkeypatch.setenv("OMP_NUM_THREADS", "2")
        assert (usable_threads(None), usable_threads(4)) == (2, 4)

    def test_worker_thread_takes_one(self):
        with joblib.parallel_config(backend="threading", n_jobs=2):
            assert joblib.Parallel()(joblib.delayed(usable_threads)(each) for each in (None, -1, 3)) == [1, 1, 3]


def test_joblib_processes_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    shares = joblib.Parallel(n_jobs=2)(joblib.delayed(usable_threads)(None) for _ in range(2))
    assert shares == [max(1, joblib.cpu_count() // 2)] * 2
