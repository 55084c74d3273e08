from sklearn.utils.estimator_checks import parametrize_with_checks

import soop

ESTIMATORS = [
    soop.DecisionTreeClassifier(),
    soop.DecisionTreeRegressor(),
    soop.RandomForestClassifier(),
    soop.RandomForestRegressor(),
    soop.GradientBoostingClassifier(),
    soop.GradientBoostingRegressor(),
]


def excused(estimator):
    return {"check_sample_weight_equivalence_on_dense_data": "Bootstraps and leaf sizes count rows, not weight."}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=excused, xfail_strict=False)
def test_scikit_learn_check(estimator, check):
    check(estimator)
