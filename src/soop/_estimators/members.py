"""Working with members of any kind: copying, fitting and asking them, and judging a composite by them."""

import contextlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from soop._data.passing import take
from soop._data.targets import Codes
from soop._estimators.base import Classifier, Estimator, Floats
from soop._estimators.routing import Routed, is_routing, on_rows
from soop._estimators.state import Fitted, Given
from soop._estimators.tree import DecisionTreeClassifier
from soop._fit.training_set import pick
from soop._formats.checks import require


class Numbered(ClassifierMixin, BaseEstimator):
    """A classifier that only takes the labels 0, 1, 2..., as XGBoost does, made to take any."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __getattr__(self, name: str) -> Any:
        if name == "estimator" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.estimator, name)

    def fit(self, X: Any, y: Any, **parameters: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator.fit(X, codes, **parameters)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[np.asarray(self.estimator.predict(X), np.intp)]


def takes_weights(estimator: Any) -> bool:
    """A vote or a stack hands its weights on, so it takes them only if all the members that it fits do."""
    inner = estimator._recipients() if hasattr(type(estimator), "_recipients") else {}
    return has_fit_parameter(estimator, "sample_weight") and all(map(takes_weights, inner.values()))


def unfrozen(members: dict[str, Any]) -> dict[str, Any]:
    return {name: member for name, member in members.items() if not isinstance(member, FrozenEstimator)}


def kind_of_model(model: Any) -> str | None:
    """None unless it declares itself a classifier, a regressor or the like."""
    return get_tags(model).estimator_type if hasattr(model, "__sklearn_tags__") else None


def check_kind(member: Any, title: str, ensemble: Any, *other_kinds: str | None) -> None:
    wanted, kind = kind_of_model(ensemble), kind_of_model(member)
    if kind not in (wanted, *other_kinds) or not hasattr(member, "fit" if kind else "predict"):
        raise ValueError(f"{title} of {type(ensemble).__name__} should be a {wanted}, but it is {member!r}.")


def seeded_copy(estimator: Any, seed: int, member: int) -> Any:
    """An unfitted copy whose every `random_state` is the member's own, and which shows no progress bar."""
    copy = clone(estimator)
    names = sorted(name for name in copy.get_params() if name.rpartition("__")[2] == "random_state")
    seeds = np.random.SeedSequence([seed, member]).generate_state(len(names)) >> 1
    quiet = {"verbose": False} if isinstance(copy, Estimator) and "verbose" in copy._parameters else {}
    return copy.set_params(**dict(zip(names, seeds.tolist(), strict=True)), **quiet)


def fit_member(
    member: Any, X: Any, y: NDArray[Any], weights: Floats | None, groups: Codes | None, routed: Routed | None = None
) -> Any:
    """Fit a member to the user's own labels or, if it refuses them, to their numbers."""
    parameters: dict[str, Any] = {} if weights is None else {"sample_weight": weights}
    # A lone group cannot be held out, so its rows then count singly.
    if groups is not None and np.ptp(groups) and has_fit_parameter(member, "groups"):
        parameters["groups"] = groups
    parameters.update(routed or {})
    # The weights that an ensemble makes are for all of a member's parts, which need not request them.
    with config_context(enable_metadata_routing=is_routing() and bool(routed)):
        try:
            member.fit(X, y, **parameters)
        except ValueError:
            if y.ndim == 1 and kind_of_model(member) == "classifier" and not isinstance(member, Estimator):
                with contextlib.suppress(ValueError):
                    return Numbered(clone(member)).fit(X, y, **parameters)
            raise
    return member


def fit_on_rows(member: Any, X: Any, given: Given, rows: NDArray[Any], weights: Floats | None) -> Any:
    """Fit a member to a sample. If that drew just one of the classes, a constant stands in for one that refuses."""
    targets = given.labels[rows]
    is_whole = len(rows) == given.source.n_rows and (np.diff(rows.astype(np.intp)) == 1).all()
    X = X if is_whole else take(X, rows)
    routed = on_rows(given.routed or {}, given.source.n_rows, rows)
    try:
        return fit_member(member, X, targets, weights, pick(given.groups, rows), routed)
    except ValueError:
        if given.n_classes < 2 or np.ptp(given.targets[rows]) > 0:
            raise
        return (DecisionTreeClassifier() if isinstance(member, Estimator) else DummyClassifier()).fit(X, targets)


def as_labels(labels: Any) -> NDArray[Any]:
    """A member's classes or predictions."""
    if isinstance(labels, list) and np.ndim(labels[0]):
        raise ValueError(f"A member must be a model of one target, but one has {len(labels)}. Fit it to just this one.")
    return np.asarray(labels).reshape(-1)


def codes_of(labels: Any, classes: NDArray[Any]) -> NDArray[np.intp]:
    """The positions among `classes` of a member's labels."""
    labels = as_labels(labels)
    try:
        codes = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
        strays = labels[classes[codes] != labels]
    except TypeError:
        strays = labels
    if len(strays):
        raise ValueError(f"A member has the label {strays.tolist()[0]!r}, but the classes are {classes.tolist()[:10]}.")
    return codes


def verdicts_of(member: Any, X: Any, classes: NDArray[Any] | None) -> NDArray[Any]:
    """A member's predictions: numbers, or the codes of classes."""
    predicted = np.asarray(member.predict(X))
    if predicted.size != len(predicted):
        raise ValueError(f"A member must predict one value for each row, but {member!r} gives {predicted.shape[1]}.")
    return predicted.astype(np.float64).reshape(-1) if classes is None else codes_of(predicted, classes)


def spread_over(classes: NDArray[Any], member: Any, probabilities: Any) -> Floats:
    """A member's probabilities with a column for each class, including those that it never saw."""
    spread = np.zeros((len(probabilities), len(classes)))
    spread[:, codes_of(member.classes_, classes)] = probabilities
    return spread


def ballots_of(member: Any, X: Any, classes: NDArray[Any] | None, is_soft: bool) -> Floats:
    """What a member adds to a mean, of shape (rows, classes or 1)."""
    if classes is None:
        return verdicts_of(member, X, None)[:, None]
    if is_soft:
        return spread_over(classes, member, member.predict_proba(X))
    return (verdicts_of(member, X, classes)[:, None] == np.arange(len(classes))).astype(np.float64)


def mean_importances(members: Sequence[Any], says: Floats, columns: Sequence[Any], n_columns: int) -> Floats:
    """Raises AttributeError unless every member has importances. `columns` are the positions that each one saw."""
    total = np.zeros(n_columns)
    for member, say, seen in zip(members, says, columns, strict=True):
        np.add.at(total, seen, say * member.feature_importances_)
    return total / total.sum() if total.any() else total


def adopt_input_tags(tags: Any, members: Sequence[Any]) -> Any:
    """An ensemble takes the input that all its members take."""
    inputs = [get_tags(member).input_tags for member in members if hasattr(member, "__sklearn_tags__")]
    tags.input_tags.allow_nan = all(each.allow_nan for each in inputs)
    tags.input_tags.sparse = all(each.sparse for each in inputs)
    return tags


def check_loaded_members(fitted: Fitted, count: int, may_regress: bool = False) -> None:
    require(count > 0 and len(fitted.members) == count, "the number of members is wrong")
    has_classes = fitted.classes is not None or bool(fitted.several and fitted.several.classes)
    for member in fitted.members:
        if may_regress and has_classes and not isinstance(member, Classifier):
            continue
        require(isinstance(member, Classifier) == has_classes, "a member is of the wrong kind")
        require(member.n_outputs_ == (len(fitted.several.names) if fitted.several else 1), "a member has other targets")
        if fitted.classes is not None:
            codes_of(member.classes_, fitted.classes)
