"""Pictures of fitted models, drawn with matplotlib. Each function returns the axes that it drew on."""

from soop.plot._boundaries import decision_boundary
from soop.plot._curves import learning_curve, oob_curve
from soop.plot._tree import tree
from soop.plot._weights import adaboost_weights

__all__ = ["adaboost_weights", "decision_boundary", "learning_curve", "oob_curve", "tree"]
