"""The disk cache, tried on a copy of the runtime with one cheap kernel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import soop

KERNEL = """
from soop._runtime.callee import answer
from soop._runtime.compiler import kernel

@kernel
def ask():
    return answer()
"""
CALLEE = """
from soop._runtime.compiler import inline

@inline
def answer():
    return 41
"""
ASK = "from soop._data.caller import ask; print(ask(), sum(ask.stats.cache_misses.values()))"
FIT_EVERYTHING = """
import numpy as np, soop
from soop._runtime.compiler import KERNELS

X = np.random.default_rng(0).normal(size=(100, 3))
for kind in (soop.DecisionTreeRegressor, soop.RandomForestRegressor, soop.GradientBoostingRegressor):
    kind().fit(X, X[:, 0]).apply(X)
    kind().fit(X, X[:, 0]).predict(X)
print(*(sum(len(getattr(each.stats, name)) for each in KERNELS) for name in ("cache_hits", "cache_misses")))
"""


def run(code, environment=None):
    result = subprocess.run([sys.executable, "-B", "-c", code], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return tuple(map(int, result.stdout.split()))


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "soop"
    source = Path(soop.__file__).parent / "_runtime"
    shutil.copytree(source, package / "_runtime", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "_data").mkdir()
    for name, text in {"__init__.py": "", "_data/caller.py": KERNEL, "_runtime/callee.py": CALLEE}.items():
        (package / name).write_text(text)
    return package


def ask(package, **variables):
    """The kernel's answer in a new process, and how often that process compiled it."""
    return run(ASK, os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""} | variables)


def test_second_process_compiles_nothing_for_the_estimators():
    exec(FIT_EVERYTHING, {})
    n_loaded, n_compiled = run(FIT_EVERYTHING)
    assert n_compiled == 0 < n_loaded


def test_edit_to_a_callee_in_another_package_is_picked_up(package):
    assert [ask(package), ask(package)] == [(41, 1), (41, 0)]
    callee = package / "_runtime" / "callee.py"
    before = callee.stat()
    callee.write_text(CALLEE.replace("41", "42"))
    os.utime(callee, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ask(package) == (42, 1)


def test_damaged_file_is_ignored_and_replaced(package):
    ask(package)
    (file,) = package.rglob("*.nbc")
    content = file.read_bytes()
    for damaged in (b"", content[:-100] + bytes([content[-100] ^ 1]) + content[-99:]):
        file.write_bytes(damaged)
        assert ask(package) == (41, 1)
    assert ask(package) == (41, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache folder cannot be moved by a variable")
def test_read_only_install_uses_the_home_folder_or_else_no_cache(package, tmp_path):
    # A file in a folder's place stops even root from writing there.
    blocked, home = package / "_data" / "__pycache__", tmp_path / "home"
    blocked.touch()
    assert ask(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (41, 1)
    assert not list(tmp_path.rglob("*.nbc"))
    assert [ask(package, HOME=str(home), XDG_CACHE_HOME=str(home)) for _ in range(2)] == [(41, 1), (41, 0)]
