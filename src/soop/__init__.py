"""Ensemble learning for tables, as they are."""

from soop._estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from soop._estimators.forest import RandomForestClassifier, RandomForestRegressor
from soop._estimators.loading import load
from soop._estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from soop._formats.container import ModelFileError

__version__ = "0.1.0.dev0"
__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "ModelFileError",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "load",
]
