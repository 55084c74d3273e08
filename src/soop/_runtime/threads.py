"""Threads for kernels: how many to use, how to run them, and how they wait for each other.

Threads live for one call. So there is no pool to repair after a fork, and none for callers on
several threads to fight over.
"""

import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import joblib
import numpy as np
from numba import types
from numpy.typing import NDArray

from soop._runtime.compiler import inline, step
from soop._runtime.memory import aligned_zeros, atomic_add, atomic_load

Gate = NDArray[np.int64]
_ARRIVALS, _CANCELLED = 0, 8  # on separate cache lines
_SPINS_BEFORE_YIELDING = 20_000

_yield_core = types.ExternalFunction("SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32())
if sys.platform == "win32":
    import ctypes

    import llvmlite.binding

    llvmlite.binding.add_symbol(
        "SwitchToThread", ctypes.cast(ctypes.windll.kernel32.SwitchToThread, ctypes.c_void_p).value
    )


class Cancelled(Exception):
    """Unwinds a kernel whose result is no longer wanted."""


def new_gate() -> Gate:
    """The state shared by a group of threads: their barrier, and whether they have been cancelled."""
    return aligned_zeros(16, np.int64)


@inline
def stop_if_cancelled(gate: Gate) -> None:
    if atomic_load(gate, _CANCELLED):
        raise Cancelled


@step
def barrier(gate: Gate, n_threads: int) -> None:
    """Wait until `n_threads` have arrived. A long wait gives the core away, in case a partner needs it."""
    stop_if_cancelled(gate)
    if n_threads == 1:
        return
    goal = (atomic_add(gate, _ARRIVALS, 1) // n_threads + 1) * n_threads
    spins = 0
    while atomic_load(gate, _ARRIVALS) < goal:
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:
            stop_if_cancelled(gate)
            _yield_core()


@functools.lru_cache(maxsize=1)
def _cores(second: int) -> int:
    """Reading the cgroup limits is slow, so the answer is kept for as long as `second` stays the same."""
    return int(joblib.cpu_count())


def in_joblib_worker() -> bool:
    return bool(joblib.parallel.get_active_backend()[0].nesting_level)


def usable_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for; never more than the cores this process may use."""
    cores = _cores(int(time.monotonic()))
    if n_jobs is None:
        n_jobs = joblib.parallel.get_active_backend()[1] or -1
    if n_jobs > 0:
        return min(n_jobs, cores)
    # joblib tells each worker process its share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal():
        cores = min(cores, int(share))
    elif in_joblib_worker():
        cores = 1
    return max(1, cores + 1 + n_jobs)


def threads_for(nanoseconds: float, n_jobs: int | None) -> int:
    """The threads worth starting for about this much work."""
    worthwhile = int(nanoseconds / 250_000)
    return 1 if worthwhile < 2 else min(worthwhile, usable_threads(n_jobs))


def run_threads(
    work: Callable[[int], Any], n_threads: int, gate: Gate, while_waiting: Callable[[], Any] | None = None
) -> None:
    """Run `work(thread)` on each thread. An error or Ctrl-C cancels `gate`, and is raised once all have ended.

    Given `while_waiting`, the caller stays out of the work, so that it can call that function and take
    Ctrl-C while kernels run for long.
    """
    errors: list[BaseException] = []

    def guarded(thread: int, running: threading.Lock) -> None:
        try:
            work(thread)
        except Cancelled:
            pass
        except BaseException as error:
            errors.append(error)
            gate[_CANCELLED] = 1
        finally:
            running.release()

    # Locks stand in for Thread.join, which Ctrl-C can leave believing that the thread has ended.
    started = []
    try:
        for thread in range(0 if while_waiting else 1, n_threads):
            running = threading.Lock()
            running.acquire()
            threading.Thread(target=guarded, args=(thread, running), name="soop").start()
            started.append(running)
        if while_waiting is None:
            work(0)
        while started:
            if started[-1].acquire(timeout=0.1):
                started.pop()
            elif while_waiting:
                while_waiting()
    except BaseException as error:
        gate[_CANCELLED] = 1
        for running in started:
            # A thread that is still compiling cannot be stopped; it ends as soon as its kernel starts.
            running.acquire(timeout=1)
        if not isinstance(error, Cancelled):
            raise
    if errors:
        raise errors[0]


def run_tasks(
    task: Callable[[int, int], Any],
    n_tasks: int,
    n_threads: int,
    gate: Gate | None = None,
    while_waiting: Callable[[], Any] | None = None,
) -> None:
    """Call `task(index, thread)` for each index below `n_tasks`, on whichever thread is free."""
    if (n_threads == 1 or n_tasks == 1) and while_waiting is None:
        for index in range(n_tasks):
            task(index, 0)
        return
    shared_gate = new_gate() if gate is None else gate
    waiting, lock = iter(range(n_tasks)), threading.Lock()

    def work(thread: int) -> None:
        while not shared_gate[_CANCELLED]:
            with lock:
                index = next(waiting, None)
            if index is None:
                return
            task(index, thread)

    run_threads(work, min(n_threads, n_tasks), shared_gate, while_waiting)


def run_on_ranges(task: Callable[[int, int], Any], size: int, n_threads: int, longest: int) -> None:
    """Call `task(start, stop)` on even ranges that cover `size`. Ctrl-C is taken between ranges."""
    n_ranges = min(size, n_threads * -(-size // (longest * n_threads)))
    run_tasks(lambda index, _: task(size * index // n_ranges, size * (index + 1) // n_ranges), n_ranges, n_threads)
