"""Ensemble learning for tables, as they are."""

import importlib
from typing import TYPE_CHECKING, Any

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
from soop._estimators.stacking import StackingClassifier, StackingRegressor
from soop._estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from soop._estimators.voting import VotingClassifier, VotingRegressor
from soop._formats.container import ModelFileError

if TYPE_CHECKING:
    from soop._files.whole import read_table
    from soop._report.page import report
    from soop._workflow.evaluation import evaluate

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
    "GradientBoostingRegressor",
    "ModelFileError",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
    "evaluate",
    "load",
    "read_table",
    "report",
]


def __getattr__(name: str) -> Any:
    if name == "read_table":  # which brings polars
        return importlib.import_module("soop._files.whole").read_table
    if name == "evaluate":
        return importlib.import_module("soop._workflow.evaluation").evaluate
    if name == "report":
        return importlib.import_module("soop._report.page").report
    if name in ("inspection", "plot"):  # loaded on first use
        return importlib.import_module(f"soop.{name}")
    raise AttributeError(f"module 'soop' has no attribute {name!r}")
