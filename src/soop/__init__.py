"""Ensemble learning for tables, as they are."""

import importlib
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from soop import inspection as inspection
    from soop import plot as plot
    from soop._estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
    from soop._estimators.bagging import BaggingClassifier, BaggingRegressor
    from soop._estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
    from soop._estimators.forest import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from soop._estimators.loading import load
    from soop._estimators.ranker import GradientBoostingRanker
    from soop._estimators.stacking import StackingClassifier, StackingRegressor
    from soop._estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
    from soop._estimators.voting import VotingClassifier, VotingRegressor
    from soop._files.whole import read_table
    from soop._formats.container import ModelFileError
    from soop._jobs.evaluating import evaluate_file
    from soop._jobs.fitting import compare_file, fit_best, fit_file
    from soop._jobs.predicting import predict_file
    from soop._report.page import report
    from soop._workflow.comparison import compare
    from soop._workflow.description import describe
    from soop._workflow.evaluation import evaluate
    from soop.inspection._outline import export_text

__version__ = "0.1.0.dev0"
__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRanker",
    "GradientBoostingRegressor",
    "ModelFileError",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
    "compare",
    "compare_file",
    "describe",
    "evaluate",
    "evaluate_file",
    "export_text",
    "fit_best",
    "fit_file",
    "load",
    "predict_file",
    "read_table",
    "report",
]

# Each is imported on first use, since NumPy, Numba and scikit-learn take seconds that `soop --help` should not.
_PACKAGES = ("inspection", "plot")
_MODULES = {
    "_estimators.adaboost": ["AdaBoostClassifier", "AdaBoostRegressor"],
    "_estimators.bagging": ["BaggingClassifier", "BaggingRegressor"],
    "_estimators.boosting": ["GradientBoostingClassifier", "GradientBoostingRegressor"],
    "_estimators.forest": [
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "RandomForestClassifier",
        "RandomForestRegressor",
    ],
    "_estimators.loading": ["load"],
    "_estimators.ranker": ["GradientBoostingRanker"],
    "_estimators.stacking": ["StackingClassifier", "StackingRegressor"],
    "_estimators.tree": ["DecisionTreeClassifier", "DecisionTreeRegressor"],
    "_estimators.voting": ["VotingClassifier", "VotingRegressor"],
    "_files.whole": ["read_table"],
    "_formats.container": ["ModelFileError"],
    "_jobs.evaluating": ["evaluate_file"],
    "_jobs.fitting": ["compare_file", "fit_best", "fit_file"],
    "_jobs.predicting": ["predict_file"],
    "_report.page": ["report"],
    "_workflow.comparison": ["compare"],
    "_workflow.description": ["describe"],
    "_workflow.evaluation": ["evaluate"],
    "inspection._outline": ["export_text"],
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name in _PACKAGES:
            return importlib.import_module(f"soop.{name}")
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"soop.{module}"), name)
                return globals()[name]
        ours = re.sub("^(HistGradientBoosting|LGBM|XGB|CatBoost)", "GradientBoosting", name)
        raise AttributeError(f"module 'soop' has no attribute {name!r}" + f". Use soop.{ours}." * (ours in __all__))


def __dir__() -> list[str]:
    return sorted([*__all__, *_PACKAGES, "__version__"])
