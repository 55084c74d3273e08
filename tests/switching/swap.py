"""A pytest plugin that puts soop's classes in the place of scikit-learn's, and sorts the failures by their cause.

Run it with `python tasks.py sklearn-tests`. A failure that `differences.toml` does not explain fails the run.
"""

import importlib
import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest
import sklearn.ensemble
import sklearn.tree

import soop

TESTS = {
    "sklearn.tree.tests": "tree monotonic_tree",
    "sklearn.ensemble.tests": "forest bagging weight_boosting voting stacking gradient_boosting common",
    "sklearn.ensemble._hist_gradient_boosting.tests": "gradient_boosting monotonic_constraints warm_start",
}
DIFFERENCES = tomllib.loads(Path(__file__).with_name("differences.toml").read_text(encoding="utf-8"))["difference"]

counts = Counter()


def _with_max_iter(booster):
    """One class of soop's serves for both of scikit-learn's. This takes the other's name for the rounds."""

    class Renamed(booster):
        max_iter = property(lambda self: self.n_estimators, lambda self, count: setattr(self, "n_estimators", count))
        _get_param_names = classmethod(lambda _: booster._get_param_names())

        def __init__(self, loss=None, *, max_iter=100, **parameters):
            super().__init__(**{"n_estimators": max_iter} | parameters | ({} if loss is None else {"loss": loss}))

        def set_params(self, **parameters):
            return super().set_params(**{name.replace("max_iter", "n_estimators"): value for name, value in parameters.items()})

    Renamed.__name__ = Renamed.__qualname__ = booster.__name__
    Renamed.__module__ = __name__
    globals()[booster.__name__] = Renamed  # for pickle
    return Renamed


def pytest_configure(config):
    # These import the real classes, which their other contents need.
    importlib.import_module("sklearn.inspection")
    for name in soop.__all__:
        for module in (sklearn.tree, sklearn.ensemble):
            if name in module.__all__:
                setattr(module, name, getattr(soop, name))
        if f"Hist{name}" in sklearn.ensemble.__all__:
            setattr(sklearn.ensemble, f"Hist{name}", _with_max_iter(getattr(soop, name)))
    for package, modules in TESTS.items():
        folder = Path(importlib.import_module(package).__file__).parent
        config.args += [str(folder / f"test_{module}.py") for module in modules.split()] * (not config.option.file_or_dir)


def _cause(name, error):
    for each in DIFFERENCES:
        if re.search(each.get("error", ""), error, re.DOTALL) and re.fullmatch("|".join(each.get("tests", [".*"])), name):
            return f"{each['kind']}: {each['reason']}"
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.excinfo:
        error = f"{call.excinfo.typename}: {call.excinfo.value}"
        if cause := _cause(item.originalname, error):
            report.outcome, report.wasxfail = "skipped", cause
            counts[cause] += 1
    return report


def pytest_terminal_summary(terminalreporter):
    for cause, count in sorted(counts.items()):
        terminalreporter.write_line(f"{count:5}  {cause}")
