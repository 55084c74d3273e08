"""soop and its peers at equal settings. Each takes the raw input, so converting it is part of the time."""

import importlib
from typing import NamedTuple

import numpy as np
import pandas as pd

QUANTILE = 0.9


class Setting(NamedTuple):
    is_regression: bool
    n_columns: int
    n_trees: int
    n_threads: int
    text_columns: list[str]
    loss: str | None = None

    def estimator(self, module, stem):
        return getattr(importlib.import_module(module), stem + ("Regressor" if self.is_regression else "Classifier"))


class Prepared:
    """A model behind the conversion that it needs for text columns.

    They become categories, or codes if they have more than `most_levels`. With None they stay text, without gaps.
    """

    def __init__(self, model, text_columns, most_levels):
        self.model, self.text_columns, self.most_levels = model, text_columns, most_levels

    def _convert(self, X, is_fit):
        if not self.text_columns:
            return X
        if self.most_levels is None:
            return X.fillna(dict.fromkeys(self.text_columns, "missing"))
        if is_fit:
            X = X.astype(dict.fromkeys(self.text_columns, "category"))
            self.dtypes = X.dtypes[self.text_columns]
        else:
            X = X.assign(**{name: _known_levels(X[name], dtype) for name, dtype in self.dtypes.items()})
        coded = [name for name, dtype in self.dtypes.items() if len(dtype.categories) > self.most_levels]
        return X.assign(**{name: X[name].cat.codes for name in coded})

    def fit(self, X, y):
        self.model.fit(self._convert(X, is_fit=True), y)
        return self

    def predict(self, X):
        return self.model.predict(self._convert(X, is_fit=False))

    def predict_proba(self, X):
        found = self.model.predict_proba(self._convert(X, is_fit=False))
        if found.ndim == 2:
            return found
        return 1 / (1 + np.exp(np.outer(found, [1, -1])))  # LightGBM gives raw scores for a loss function


def _known_levels(column, dtype):
    return pd.Categorical(column).set_categories(dtype.categories)


def _forest(module):
    def make(setting):
        n_columns = setting.n_columns
        tried, leaf = (n_columns // 3, 5) if setting.is_regression else (int(n_columns**0.5), 1)
        model = setting.estimator(module, "RandomForest")(
            setting.n_trees, max_features=tried, min_samples_leaf=leaf, n_jobs=setting.n_threads, random_state=0
        )
        return model.set_params(oob_score=False) if module == "soop" else Prepared(model, setting.text_columns, 0)

    return make


def _extra_trees(module):
    def make(setting):
        model = setting.estimator(module, "ExtraTrees")
        tried = 1.0 if setting.is_regression else "sqrt"
        return model(setting.n_trees, max_features=tried, n_jobs=setting.n_threads, random_state=0)

    return make


def _bagging(module):
    def make(setting):
        model = setting.estimator(module, "Bagging")
        return model(None, setting.n_trees, oob_score=False, n_jobs=setting.n_threads, random_state=0)

    return make


def _adaboost(module, tree_module):
    def make(setting):
        # On numbers, stumps soon do no better than chance and end the fit early.
        base = setting.estimator(tree_module, "DecisionTree")(max_depth=3 if setting.is_regression else 1)
        return setting.estimator(module, "AdaBoost")(base, n_estimators=setting.n_trees, random_state=0)

    return make


def _squared_error(target, score):
    return score - target, np.ones_like(score)


def _exponential(target, score):
    """For peers that lack it. The score is doubled, so that their logistic link gives the probabilities."""
    half_sign = target - 0.5
    loss = np.exp(-half_sign * score)
    return -half_sign * loss, loss / 4


_LOSS_OPTIONS = {
    # soop, LightGBM, XGBoost
    None: ({}, {}, {}),
    "absolute_error": ({"loss": "absolute_error"}, {"objective": "l1"}, {"objective": "reg:absoluteerror"}),
    "huber": (
        {"loss": "huber"},
        {"objective": "huber", "alpha": 2.5},
        {"objective": "reg:pseudohubererror", "huber_slope": 2.5},
    ),
    "quantile": (
        {"loss": "quantile", "quantile": QUANTILE},
        {"objective": "quantile", "alpha": QUANTILE},
        {"objective": "reg:quantileerror", "quantile_alpha": QUANTILE},
    ),
    "poisson": ({"loss": "poisson"}, {"objective": "poisson"}, {"objective": "count:poisson"}),
    "gamma": ({"loss": "gamma"}, {"objective": "gamma"}, {"objective": "reg:gamma"}),
    "tweedie": ({"loss": "tweedie"}, {"objective": "tweedie"}, {"objective": "reg:tweedie"}),
    "exponential": ({"loss": "exponential"}, {"objective": _exponential}, {"objective": _exponential}),
    "function": ({"loss": _squared_error}, {"objective": _squared_error}, {"objective": _squared_error}),
}


def _boosting(setting):
    return {"n_estimators": setting.n_trees, "learning_rate": 0.1, "random_state": 0}


def _soop(setting):
    shape = {"max_leaf_nodes": 31, "min_samples_leaf": 20, "max_bins": 255} | _LOSS_OPTIONS[setting.loss][0]
    return setting.estimator("soop", "GradientBoosting")(**_boosting(setting), **shape, n_jobs=setting.n_threads)


def _lightgbm(**options):
    def make(setting):
        model = setting.estimator("lightgbm", "LGBM")
        model = model(
            **_boosting(setting),
            num_leaves=31,
            n_jobs=setting.n_threads,
            verbose=-1,
            **options,
            **_LOSS_OPTIONS[setting.loss][1],
        )
        return Prepared(model, setting.text_columns, float("inf"))

    return make


def _xgboost(**shape):
    def make(setting):
        model = setting.estimator("xgboost", "XGB")
        model = model(
            **_boosting(setting),
            **shape,
            **_LOSS_OPTIONS[setting.loss][2],
            n_jobs=setting.n_threads,
            enable_categorical=True,
        )
        return Prepared(model, setting.text_columns, float("inf"))

    return make


def _catboost(setting):
    # Its trees are symmetric, so depth 5 is the nearest to 31 leaves.
    quiet = {"verbose": 0, "allow_writing_files": False}
    model = setting.estimator("catboost", "CatBoost")(
        **_boosting(setting), **quiet, depth=5, thread_count=setting.n_threads, cat_features=setting.text_columns
    )
    return Prepared(model, setting.text_columns, None)


def _hist_gradient_boosting(setting):
    model = setting.estimator("sklearn.ensemble", "HistGradientBoosting")
    return Prepared(model(max_iter=setting.n_trees, early_stopping=False, random_state=0), setting.text_columns, 255)


ENTRANTS = {
    "forest": {
        "soop": _forest("soop"),
        "scikit-learn": _forest("sklearn.ensemble"),
        "scikit-learn-intelex": _forest("sklearnex.ensemble"),
    },
    "boosting": {
        "soop": _soop,
        "LightGBM": _lightgbm(),
        "LightGBM, quantised": _lightgbm(use_quantized_grad=True),
        "XGBoost": _xgboost(max_leaves=31, max_depth=0, grow_policy="lossguide"),
        "XGBoost, depth 5": _xgboost(max_depth=5),
        "CatBoost": _catboost,
        "HistGradientBoosting": _hist_gradient_boosting,
    },
    "extra-trees": {"soop": _extra_trees("soop"), "scikit-learn": _extra_trees("sklearn.ensemble")},
    "bagging": {"soop": _bagging("soop"), "scikit-learn": _bagging("sklearn.ensemble")},
    "adaboost": {"soop": _adaboost("soop", "soop"), "scikit-learn": _adaboost("sklearn.ensemble", "sklearn.tree")},
    "losses": {
        "soop": _soop,
        "LightGBM": _lightgbm(),
        "XGBoost": _xgboost(max_leaves=31, max_depth=0, grow_policy="lossguide"),
    },
}
"""In each family soop comes first, and then the peer that its error is compared with."""
