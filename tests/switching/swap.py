"""Run the installed scikit-learn's own tests with soop's classes in the place of its own.

Further arguments go to pytest. Failures are sorted by their cause, and one that `differences.toml` does not explain
fails the run. A test that never touches one of soop's classes is skipped, rather than counted as passed.
"""

import functools
import importlib
import os
import re
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest
import sklearn.ensemble
import sklearn.tree

import soop
from soop._estimators.base import Estimator

TESTS = {
    "tree": "tree monotonic_tree",
    "ensemble": "forest bagging weight_boosting voting stacking gradient_boosting common",
    "ensemble/_hist_gradient_boosting": "gradient_boosting monotonic_constraints warm_start",
}
DIFFERENCES = tomllib.loads(Path(__file__).with_name("differences.toml").read_text(encoding="utf-8"))["difference"]

counts = Counter()
touched = set()  # the classes that the running test has used


def _with_max_iter(booster):
    """One class of soop's serves for both of scikit-learn's. This takes the other's name for the rounds."""

    class Renamed(booster):
        max_iter = property(lambda self: self.n_estimators, lambda self, count: setattr(self, "n_estimators", count))
        _get_param_names = classmethod(lambda _: booster._get_param_names())

        def __init__(self, loss=None, *, max_iter=100, **parameters):
            super().__init__(**{"n_estimators": max_iter} | parameters | ({} if loss is None else {"loss": loss}))

        def set_params(self, **parameters):
            return super().set_params(
                **{name.replace("max_iter", "n_estimators"): value for name, value in parameters.items()}
            )

    Renamed.__name__ = Renamed.__qualname__ = booster.__name__
    globals()[booster.__name__] = Renamed  # for pickle
    return Renamed


def _with_random_cuts(tree, max_features):
    """scikit-learn's lone extra tree is a decision tree with other defaults."""

    class Extra(tree):
        _get_param_names = classmethod(lambda _: tree._get_param_names())

        def __init__(self, **parameters):
            super().__init__(**{"splitter": "random", "max_features": max_features} | parameters)

    Extra.__name__ = Extra.__qualname__ = tree.__name__.replace("Decision", "Extra")
    globals()[Extra.__name__] = Extra  # for pickle
    return Extra


def _noting_use(method):
    @functools.wraps(method)
    def noted(self, *values, **keywords):
        touched.add(type(self))
        return method(self, *values, **keywords)

    return noted


def pytest_configure():
    for name in ("_keep_arguments", "_read_given", "__sklearn_is_fitted__", "__sklearn_tags__"):
        setattr(Estimator, name, _noting_use(getattr(Estimator, name)))
    # These import the real classes, which their other contents need.
    importlib.import_module("sklearn.inspection")
    for name in soop.__all__:
        for module in (sklearn.tree, sklearn.ensemble):
            if name in module.__all__:
                setattr(module, name, getattr(soop, name))
        if f"Hist{name}" in sklearn.ensemble.__all__:
            setattr(sklearn.ensemble, f"Hist{name}", _with_max_iter(getattr(soop, name)))
    sklearn.tree.ExtraTreeClassifier = _with_random_cuts(soop.DecisionTreeClassifier, "sqrt")
    sklearn.tree.ExtraTreeRegressor = _with_random_cuts(soop.DecisionTreeRegressor, 1.0)


def pytest_runtest_setup():
    touched.clear()


def _cause(name, error):
    for each in DIFFERENCES:
        if re.search(each.get("error", ""), error, re.DOTALL) and re.fullmatch(
            "|".join(each.get("tests", [".*"])), name
        ):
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
    elif report.passed and call.when == "call" and not touched:
        cause = "skipped: The test uses none of soop's classes."
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, cause)
        counts[cause] += 1
    return report


def pytest_terminal_summary(terminalreporter):
    for cause, count in sorted(counts.items()):
        terminalreporter.write_line(f"{count:5}  {cause}")


if __name__ == "__main__":
    root = Path(sklearn.__file__).parent
    files = [
        str(root / folder / "tests" / f"test_{name}.py") for folder, names in TESTS.items() for name in names.split()
    ]
    options = ["-c", os.devnull, "--rootdir", str(root), "--confcutdir", str(root), "-p", "no:cacheprovider", "-q"]
    sys.exit(pytest.main([*files, *options, *sys.argv[1:]], plugins=[sys.modules[__name__]]))
