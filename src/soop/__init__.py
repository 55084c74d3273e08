"""Ensemble learning for tables, as they are."""

import importlib
from types import ModuleType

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
    "load",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("inspection", "plot"):  # loaded on first use
        return importlib.import_module(f"soop.{name}")
    raise AttributeError(f"module 'soop' has no attribute {name!r}")
