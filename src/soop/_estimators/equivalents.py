"""Other libraries' names and values for parameters and for arguments of `fit`, so that an error can give ours."""

import difflib
import functools
import inspect
import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple


class Equivalent(NamedTuple):
    theirs: str  # names, between spaces
    ours: str | None
    note: str = ""


_IN_RANKING = (
    Equivalent("group groups group_id", "qid", "It holds each row's query, not the queries' sizes."),
    Equivalent("eval_group eval_qid", "qid_val", "It holds each row's query."),
    Equivalent("eval_at ndcg_eval_at", "ndcg_at", "It is one number."),
    Equivalent("lambdarank_truncation_level", "ndcg_at", "Pairs are taken from 20 rows more than that."),
    Equivalent("label_gain", None, "A row's gain is 2**y - 1, so pass log2(1 + gain) as y."),
    Equivalent("objective loss metric eval_metric scoring", None, "A ranker is LambdaMART, and stops by NDCG."),
)
_IN_BOOSTING = (
    Equivalent("objective loss_function", "loss"),
    Equivalent("eta shrinkage_rate", "learning_rate"),
    Equivalent("min_sum_hessian_in_leaf", "min_child_weight"),
    Equivalent(
        "min_weight_fraction_leaf",
        "min_samples_leaf",
        "A float is a share of the rows. For a share of the weight under squared error, set min_child_weight to it "
        "times the number of rows.",
    ),
    Equivalent("gamma min_split_loss min_gain_to_split", "min_split_gain"),
    Equivalent("min_impurity_decrease", "min_split_gain", "Under squared error, multiply by a tree's number of rows."),
    Equivalent("ccp_alpha", "min_split_gain", "It forbids weak splits; boosted trees are not pruned afterwards."),
    Equivalent("reg_lambda lambda lambda_l2 l2_leaf_reg", "l2_regularization"),
    Equivalent("reg_alpha alpha lambda_l1", "l1_regularization"),
    Equivalent("bagging_fraction", "subsample"),
    Equivalent("subsample_freq bagging_freq", None, "With subsample below 1, every round draws its own rows."),
    Equivalent(
        "colsample_bytree colsample_bylevel colsample_bynode feature_fraction feature_fraction_bynode rsm",
        "max_features",
        "Columns are drawn for each node, and a share is a float.",
    ),
    Equivalent("max_bin border_count", "max_bins", "It is at most 255."),
    Equivalent("extra_trees", "splitter", "'random' tries one threshold in each column."),
    Equivalent("tweedie_variance_power", "tweedie_power"),
    Equivalent("quantile_alpha", "quantile"),
    Equivalent("metric eval_metric", "scoring", "It takes a scikit-learn scorer or its name, such as 'roc_auc'."),
    Equivalent("early_stopping_rounds early_stopping_round", "n_iter_no_change"),
    Equivalent("early_stopping_min_delta", "tol", "It is a share of the loss."),
    Equivalent("interaction_constraints", "interaction_cst", "Columns that are in no set form one more."),
    Equivalent("eval_set eval_X", "X_val", "There is one such table, and y_val is its target."),
    Equivalent("eval_y", "y_val"),
    Equivalent("eval_sample_weight sample_weight_eval_set", "sample_weight_val"),
    Equivalent("eval_class_weight", None, "class_weight also weighs the validation rows."),
    Equivalent("eval_names", None, "curves_ has the keys 'train' and 'validation'."),
    Equivalent("base_margin", "init_score", "The best constant is added to it. Pass it again to predict."),
    Equivalent(
        "init",
        "init_score",
        "It holds the first model's score for each row, before the link. The best constant is always added.",
    ),
    Equivalent("base_score boost_from_average", None, "Boosting starts from the best constant."),
    Equivalent("eval_init_score base_margin_eval_set", "init_score_val"),
    Equivalent("monitor", "callbacks", "Each function in the list takes one argument, the round. True stops the fit."),
    Equivalent(
        "init_model xgb_model", "warm_start", "Set it on a fitted or loaded soop model, and raise n_estimators."
    ),
    Equivalent(
        "boosting boosting_type booster tree_method grow_policy criterion linear_tree",
        None,
        "Trees are grown from histograms, best leaf first, by the Newton gain. There is no DART or linear booster.",
    ),
    Equivalent("data_sample_strategy sampling_method", None, "subsample draws rows uniformly; there is no GOSS."),
    Equivalent("num_parallel_tree multi_strategy", None, "A booster grows one tree for each output in a round."),
    Equivalent("path_smooth", "l2_regularization", "It shrinks small leaves towards 0, not towards their parents."),
    Equivalent("max_delta_step", None, "With classes or a log link, a leaf changes a score by at most 3."),
    Equivalent("subsample_for_bin min_data_in_bin", None, "Bins are made automatically, up to max_bins."),
)
_EVERYWHERE = (
    Equivalent("max_iter num_iterations num_boost_round num_round num_trees iterations", "n_estimators"),
    Equivalent("num_leaves max_leaves", "max_leaf_nodes"),
    Equivalent("depth", "max_depth"),
    Equivalent("min_child_samples min_data_in_leaf", "min_samples_leaf"),
    Equivalent("monotone_constraints", "monotonic_cst"),
    Equivalent("scale_pos_weight", "class_weight", "It takes a dict, such as {1: 5.0}."),
    Equivalent("is_unbalance class_weights", "class_weight", "It takes 'balanced' or a dict."),
    Equivalent("num_class", None, "The classes are those in y."),
    Equivalent("categorical_feature cat_features feature_types", "categorical_features", "It lists columns of codes."),
    Equivalent("enable_categorical", None, "Text and categorical dtypes are always read as categories."),
    Equivalent(
        "cat_smooth cat_l2 max_cat_threshold max_cat_to_onehot min_data_per_group",
        None,
        "Levels are ordered and smoothed automatically.",
    ),
    Equivalent("missing zero_as_missing use_missing", None, "NaN and None are gaps; replace any other marker by NaN."),
    Equivalent("feature_name", None, "The names are those of a frame's columns."),
    Equivalent("feature_weights", None, "All columns are drawn with the same chance."),
    Equivalent("importance_type", None, "feature_importances_ is by total gain, and split_counts_ counts the splits."),
    Equivalent("seed random_seed", "random_state"),
    Equivalent("deterministic", None, "A random_state gives the same model with any n_jobs."),
    Equivalent("force_row_wise force_col_wise", None, "The threads' work is divided automatically."),
    Equivalent("num_threads nthread thread_count", "n_jobs"),
    Equivalent("verbosity silent", "verbose"),
    Equivalent("device device_type gpu_id", None, "soop runs on the CPU."),
    Equivalent("base_estimator", "estimator"),
    Equivalent("use_label_encoder", None, "Labels may be of any type."),
    Equivalent("validate_parameters check_input", None, "Parameters and input are always checked."),
)
EQUIVALENTS = {"GradientBoostingRanker": _IN_RANKING, "GradientBoosting": _IN_BOOSTING, "Estimator": _EVERYWHERE}
"""By the name of the class that they hold for, with its subclasses."""

VALUES: tuple[tuple[str, str, Any], ...] = (
    ("loss", "binary multiclass softmax binary:logistic multi:softprob multi:softmax deviance", "log_loss"),
    ("loss", "regression regression_l2 l2 mse rmse reg:squarederror ls", "squared_error"),
    ("loss", "regression_l1 l1 mae reg:absoluteerror lad", "absolute_error"),
    ("loss", "reg:pseudohubererror", "huber"),
    ("loss", "reg:quantileerror", "quantile"),
    ("loss", "count:poisson", "poisson"),
    ("loss", "reg:gamma", "gamma"),
    ("loss", "reg:tweedie", "tweedie"),
    ("scoring", "auc", "roc_auc"),
    ("scoring", "aucpr", "average_precision"),
    ("scoring", "binary_logloss multi_logloss logloss mlogloss", "neg_log_loss"),
    ("scoring", "binary_error multi_error error merror", "accuracy"),
    ("scoring", "l2 mse", "neg_mean_squared_error"),
    ("scoring", "rmse", "neg_root_mean_squared_error"),
    ("scoring", "l1 mae", "neg_mean_absolute_error"),
    ("scoring", "mape", "neg_mean_absolute_percentage_error"),
    ("max_depth", "-1 0", None),
    ("max_leaf_nodes", "0", None),
    ("max_bins", "256", 255),
    ("categorical_features", "auto", None),
    ("n_jobs", "0", None),
    ("verbose", "-1", False),
)
"""A parameter, other libraries' values for it between spaces, and ours."""

_OTHER_MEANINGS = (
    ("alpha", r"[\d.]+", "XGBoost's alpha is l1_regularization here."),
    ("early_stopping", r"\d+", "A number of rounds goes in n_iter_no_change."),
    ("validation_fraction", "None", "To stop by the training loss, read train_loss in one of fit's callbacks."),
    ("loss", "lambdarank|rank[:_].*", "Use GradientBoostingRanker."),
)
"""A parameter, a pattern of values that no value of ours replaces, and the remedy."""


def _equivalent(name: str, estimator: type) -> Equivalent:
    tables = (EQUIVALENTS.get(kind.__name__, ()) for kind in estimator.__mro__)
    return next((each for table in tables for each in table if name in each.theirs.split()), Equivalent(name, name))


def counterpart(name: str, estimator: Any) -> str | None:
    """What to do with a name that this class of estimator knows from elsewhere."""
    parameters, of_fit = estimator._parameters, inspect.signature(estimator.fit).parameters
    _, ours, note = Equivalent(name, name) if name in {*parameters, *of_fit} else _equivalent(name, estimator)
    if ours is None:
        return f"Leave it out. {note}"
    if ours in parameters:
        return f"Set the parameter {ours} instead. {note}".strip()
    return f"Pass {ours} to fit instead. {note}".strip() if ours in of_fit else None


def advice(name: str, estimator: type, own: Collection[str]) -> str:
    """What to use for a name that is not among `own`."""
    similar = difflib.get_close_matches(name, own, n=1, cutoff=0.8)
    guess = f"Did you mean {similar[0]!r}?" if similar else f"It takes {', '.join(own) or 'none'}."
    return counterpart(name, estimator) or guess


def advice_on_value(name: str, value: Any, admits: Callable[[Any], bool] = lambda _: True) -> str:
    """What to use for a refused value, if that is known."""
    for parameter, theirs, ours in VALUES:
        if parameter == name and str(value) in theirs.split() and admits(ours):
            return f"Use {name}={ours!r}."
    return "".join(
        note for each, pattern, note in _OTHER_MEANINGS if each == name and re.fullmatch(pattern, str(value))
    )


def naming_equivalents(method: Callable[..., Any]) -> Callable[..., Any]:
    """A constructor or `fit` whose error for an unknown keyword says what to use instead."""
    arguments = inspect.signature(method).parameters
    if any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values()):
        return method

    @functools.wraps(method)
    def checked(self: Any, *values: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in arguments:
                title = type(self).__name__ + ".fit" * (method.__name__ == "fit")
                raise TypeError(f"{title} has no parameter {name!r}. {advice(name, type(self), list(arguments)[1:])}")
        return method(self, *values, **keywords)

    return checked
