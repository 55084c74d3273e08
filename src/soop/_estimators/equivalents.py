"""Other libraries' names for parameters and for arguments of `fit`, so that an error can give ours."""

import difflib
import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, NamedTuple


class Equivalent(NamedTuple):
    theirs: str  # names, between spaces
    ours: str | None
    note: str = ""


EQUIVALENTS = (
    Equivalent("max_iter num_iterations num_boost_round num_round num_trees iterations", "n_estimators"),
    Equivalent("eta shrinkage_rate", "learning_rate"),
    Equivalent("num_leaves max_leaves", "max_leaf_nodes"),
    Equivalent("depth", "max_depth", "None means no limit."),
    Equivalent("min_child_samples min_data_in_leaf", "min_samples_leaf"),
    Equivalent("min_sum_hessian_in_leaf min_weight_fraction_leaf", "min_child_weight", "It is a sum of hessians."),
    Equivalent("gamma min_split_loss min_gain_to_split min_impurity_decrease ccp_alpha", "min_split_gain"),
    Equivalent("reg_lambda lambda lambda_l2 l2_leaf_reg", "l2_regularization"),
    Equivalent("reg_alpha lambda_l1", "l1_regularization"),
    Equivalent("bagging_fraction subsample_freq bagging_freq", "subsample", "Rows are drawn anew for every round."),
    Equivalent(
        "colsample_bytree colsample_bylevel colsample_bynode feature_fraction feature_fraction_bynode rsm",
        "max_features",
        "Columns are drawn for each node.",
    ),
    Equivalent("max_bin border_count", "max_bins"),
    Equivalent("extra_trees", "splitter", "'random' tries one threshold in each column."),
    Equivalent("objective loss_function", "loss"),
    Equivalent("tweedie_variance_power", "tweedie_power"),
    Equivalent("quantile_alpha", "quantile"),
    Equivalent("metric eval_metric", "scoring"),
    Equivalent("early_stopping_rounds early_stopping_round", "n_iter_no_change"),
    Equivalent("monotone_constraints", "monotonic_cst"),
    Equivalent("interaction_constraints", "interaction_cst"),
    Equivalent("scale_pos_weight is_unbalance class_weights", "class_weight", "It takes 'balanced' or a dict."),
    Equivalent("categorical_feature cat_features enable_categorical", "categorical_features", "Text needs no mention."),
    Equivalent("seed random_seed", "random_state"),
    Equivalent("num_threads nthread thread_count", "n_jobs"),
    Equivalent("verbosity silent", "verbose"),
    Equivalent("base_estimator", "estimator"),
    Equivalent("eval_set eval_X eval_y", "X_val", "Pass y_val with it."),
    Equivalent("eval_sample_weight sample_weight_eval_set", "sample_weight_val"),
    Equivalent("init base_score base_margin", "init_score", "It holds a score for each row."),
    Equivalent("eval_init_score base_margin_eval_set", "init_score_val"),
    Equivalent("group group_id", "qid", "It holds each row's query, not the queries' sizes."),
    Equivalent("eval_group eval_qid", "qid_val"),
    Equivalent("monitor", "callbacks"),
    Equivalent("init_model xgb_model", "warm_start", "Set it on the fitted or loaded model."),
    Equivalent("importance_type", None, "feature_importances_ is by gain, and split_counts_ counts the splits."),
    Equivalent("missing zero_as_missing use_missing", None, "NaN and None are gaps; replace any other marker by NaN."),
    Equivalent(
        "boosting boosting_type booster tree_method grow_policy criterion",
        None,
        "Boosting always grows its trees from histograms, best leaf first, by the Newton gain.",
    ),
    Equivalent("cat_smooth cat_l2 max_cat_threshold max_cat_to_onehot", None, "Levels are smoothed automatically."),
    Equivalent("max_delta_step", None, "A leaf's step is limited automatically."),
    Equivalent("device device_type gpu_id", None, "soop runs on the CPU."),
    Equivalent("check_input", None, "Input is always checked."),
)
_BY_NAME = {name: equivalent for equivalent in EQUIVALENTS for name in equivalent.theirs.split()}


def advice(name: str, estimator: type, own: Collection[str]) -> str:
    """What to use for a name that is not among `own`."""
    parameters, of_fit = estimator._parameters, inspect.signature(estimator.fit).parameters  # type: ignore[attr-defined]
    _, ours, note = _BY_NAME.get(name, Equivalent(name, name))
    if ours is None:
        return f"Leave it out. {note}"
    for candidate in (name, ours):
        if candidate in parameters or candidate in of_fit:
            place = "the constructor" if candidate in parameters else "fit"
            return f"Pass {candidate} to {place} instead. {note}".strip()
    similar = difflib.get_close_matches(name, own, n=1)
    return f"Is {similar[0]!r} meant?" if similar else f"It takes {', '.join(own) or 'none'}."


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
