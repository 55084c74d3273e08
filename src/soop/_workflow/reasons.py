"""What each column adds to a row's prediction, in the prediction's own unit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.passing import in_fit_order
from soop._data.source import open_table
from soop._estimators.base import Floats
from soop._estimators.members import codes_of
from soop._estimators.saving import thawed
from soop._estimators.voting import Voting
from soop._model.links import apply_link
from soop.inspection import shap_values

_NODES, _NUDGE = 32, 1e-5


def _mean_slopes(link: str, start: Floats, change: Floats, outputs: NDArray[np.intp]) -> Floats:
    """How each row's output answers to each of its scores, on average along the straight way from `start`."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    slopes, rows = np.zeros_like(change), np.arange(len(change))
    for node, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        scores = start + node * change
        for score, nudge in enumerate(np.eye(change.shape[1]) * _NUDGE):
            rise = apply_link(link, scores + nudge) - apply_link(link, scores - nudge)
            slopes[:, score] += weight * rise[rows, outputs] / (2 * _NUDGE)
    return slopes


def effects_of(model: Any, X: Any, labels: NDArray[Any] | None) -> Floats:
    """Of shape (rows, columns): what is added to a number, or to the probability of each row's one of `labels`.

    These are SHAP values. Those of a sum that passes through a link are scaled by the link's mean slope between the
    base and the row's sum, so they still add up to the prediction less a base, and a vote can average them.
    """
    fitted = model._fitted
    if isinstance(model, Voting) and getattr(model, "voting", "soft") == "soft":
        return _mean_effects(model, in_fit_order(X, fitted.schema, type(model).__name__), labels)
    link = fitted.model.link if fitted.model else "identity"
    if link == "ordered":
        raise TypeError("A model of several quantiles has no one prediction to give reasons for. Fit one quantile.")
    try:
        found = shap_values(model, X)
    except TypeError as error:
        raise TypeError(
            f"Reasons need a sum of trees, or a soft vote of such, which this {type(model).__name__} is not. "
            "Use a forest, boosting or their blend."
        ) from error
    values = np.atleast_3d(found.values)
    outputs = np.zeros(len(values), np.intp) if labels is None else codes_of(labels, fitted.classes)
    if link in ("identity", "complement"):
        return values[np.arange(len(values)), :, outputs]
    slopes = _mean_slopes(link, found.base_values.reshape(len(values), -1), values.sum(axis=1), outputs)
    return np.einsum("rcs,rs->rc", values, slopes)


def _mean_effects(vote: Voting, X: Any, labels: NDArray[Any] | None) -> Floats:
    source, says = open_table(X), vote._says()
    effects = np.zeros((source.n_rows, source.n_columns))
    for member, say in zip(map(thawed, vote.estimators_), says / says.sum(), strict=True):
        # A frozen member may have been fitted on fewer columns or classes. It gives the others no chance at all.
        columns, own, is_known = member._fitted.schema.find_columns(source, "A member"), labels, np.ones(1, bool)
        if labels is not None:
            is_known = np.isin(labels, member.classes_)
            own = np.where(is_known, labels, member.classes_[0])
        effects[:, columns] += say * is_known[:, None] * effects_of(member, X, own)
    return effects
