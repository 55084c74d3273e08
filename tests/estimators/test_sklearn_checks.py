import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import soop

FAMILIES = ["DecisionTree", "RandomForest", "ExtraTrees", "Bagging", "AdaBoost", "GradientBoosting"]
TREE, FOREST = soop.DecisionTreeClassifier(random_state=0), soop.RandomForestClassifier(20, random_state=0)
CLASSIFIERS = [("tree", TREE), ("forest", FOREST)]
REGRESSORS = [("tree", soop.DecisionTreeRegressor(random_state=0)), ("ridge", Ridge())]
ESTIMATORS = [
    *(getattr(soop, family + task)() for family in FAMILIES for task in ("Classifier", "Regressor")),
    soop.BaggingClassifier(clone(FOREST).set_params(n_estimators=3), 3),
    soop.BaggingRegressor(KNeighborsRegressor(1), 3),
    soop.AdaBoostClassifier(LogisticRegression(), n_estimators=3),
    soop.AdaBoostRegressor(Ridge(), n_estimators=3),
    soop.VotingClassifier(CLASSIFIERS),
    soop.VotingClassifier(CLASSIFIERS, voting="soft"),
    soop.VotingRegressor(REGRESSORS),
    soop.StackingClassifier(CLASSIFIERS),
    soop.StackingRegressor(REGRESSORS),
]


def excused(estimator):
    if type(estimator).__name__.startswith("DecisionTree"):
        return {}
    reason = "Bootstraps, folds and leaf sizes count rows, not weight."
    return {f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=excused, xfail_strict=False)
def test_scikit_learn_check(estimator, check):
    check(estimator)
