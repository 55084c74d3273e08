"""A bad parameter is refused in fit, by name."""

import numpy as np
import pytest
from sklearn.base import clone

import soop

OUT_OF_RANGE = {
    "bootstrap": [1, "yes"],
    "class_weight": ["even", [1, 2]],
    "ccp_alpha": [-0.1],
    "criterion": ["huber"],
    "l2_regularization": [-1, np.inf],
    "learning_rate": [0, "0.1"],
    "loss": ["hinge"],
    "max_bins": [1, 256],
    "max_depth": [0, 2.0, True, 2**70],
    "max_features": [0, 0.0, 1.5, "most"],
    "max_leaf_nodes": [1],
    "max_samples": [0, -0.5],
    "min_impurity_decrease": [-1e-9],
    "min_samples_leaf": [0, 1.0, None],
    "min_samples_split": [1, 1.5],
    "min_split_gain": [-1],
    "min_weight_fraction_leaf": [0.6],
    "n_estimators": [0, 10.0],
    "n_iter_no_change": [0],
    "n_jobs": [0, 1.5],
    "random_state": [-1, 2**63, "seed"],
    "subsample": [0, 1.1],
    "tol": [-1],
    "validation_fraction": [0, 1],
    "voting": ["majority"],
}


def test_every_parameter_is_checked(estimator, messy):
    for name in estimator.get_params():
        for value in [np.nan, object(), *OUT_OF_RANGE.get(name, [])]:
            with pytest.raises(ValueError, match=f"'{name}' parameter of {type(estimator).__name__} must be .*, not"):
                clone(estimator).set_params(**{name: value}).fit(*messy)


def test_every_parameter_is_documented(estimator):
    assert [name for name in estimator.get_params() if f"\n{name} : " not in type(estimator).__doc__] == []


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (soop.RandomForestRegressor(bootstrap=False, oob_score=True), "oob_score needs bootstrap=True"),
        (soop.RandomForestRegressor(bootstrap=False, max_samples=0.5), "max_samples needs bootstrap=True"),
        (soop.RandomForestRegressor(max_samples=10**9), "max_samples is .* at most"),
        (soop.GradientBoostingRegressor(monotonic_cst=[1]), "monotonic_cst has 1 values for 5 columns"),
        (soop.GradientBoostingRegressor(monotonic_cst={"size": 2}), "monotonic_cst must be -1, 0 or 1"),
        (soop.GradientBoostingRegressor(monotonic_cst={"height": 1}), "monotonic_cst refers to 'height'"),
        (soop.GradientBoostingRegressor(monotonic_cst={"city": 1}), "monotonic_cst constrains column 'city'"),
        (soop.GradientBoostingClassifier(monotonic_cst={"size": 1}), "monotonic_cst needs .* y has 3 classes"),
    ],
)
def test_parameters_that_do_not_suit_each_other_or_the_table(model, message, messy):
    with pytest.raises(ValueError, match=message):
        model.fit(*messy)


@pytest.mark.parametrize("argument", ["X_val", "y_val", "sample_weight_val"])
def test_validation_arguments_go_together(messy, argument):
    with pytest.raises(ValueError, match="X_val and y_val go together"):
        soop.GradientBoostingRegressor().fit(*messy, **{argument: messy[1]})


def test_boosting_needs_two_classes():
    with pytest.raises(ValueError, match=r"y has only one class.* Include"):
        soop.GradientBoostingClassifier().fit([[0], [1]], ["a", "a"])
