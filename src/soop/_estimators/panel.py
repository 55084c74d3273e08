"""What voting and stacking share: a list of named members of any kind."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Bunch
from sklearn.utils.parallel import Parallel, delayed

from soop._data.passing import in_fit_order
from soop._data.targets import Codes
from soop._estimators.base import Estimator, Floats, TakesGroups
from soop._estimators.members import (
    adopt_input_tags,
    check_kind,
    check_loaded_members,
    fit_member,
    kind_of_model,
    takes_weights,
    unfrozen,
)
from soop._estimators.parameters import NONE, NONZERO, Parameter
from soop._estimators.routing import Routed, is_requested, is_routing, on_rows, route, router_of
from soop._estimators.saving import thawed
from soop._estimators.state import Fitted, Given
from soop._fit.training_set import pick
from soop._formats.checks import require

N_JOBS = Parameter(
    "The members to fit at once, each in a process; None means one, which may use every core.", NONZERO, NONE
)


def is_dropped(member: Any) -> bool:
    return isinstance(member, str) and member == "drop"


def _takes_any_keyword(member: Any) -> bool:
    arguments = inspect.signature(member.fit).parameters.values()
    return not isinstance(member, Estimator) and any(each.kind is each.VAR_KEYWORD for each in arguments)


class Handed(NamedTuple):
    """What a member's `fit` gets besides the table and the target."""

    weights: Floats | None
    groups: Codes | None
    routed: Routed

    def on_rows(self, n_rows: int, rows: NDArray[Any]) -> "Handed":
        return Handed(pick(self.weights, rows), pick(self.groups, rows), on_rows(self.routed, n_rows, rows))


def fit_copy(member: Any, X: Any, y: NDArray[Any], handed: Handed) -> Any:
    return member if isinstance(member, FrozenEstimator) else fit_member(clone(member), X, y, *handed)


class Panel(TransformerMixin, TakesGroups):
    _may_lack_trees = True
    _takes_regressors = False  # even as a classifier
    estimators: Any

    def _pairs(self) -> list[tuple[str, Any]]:
        """The well-formed part of `estimators`; parameters may be anything until `fit` checks them."""
        pairs = self.estimators if isinstance(self.estimators, list | tuple) else []
        return [
            (pair[0], pair[1])
            for pair in pairs
            if isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        ]

    def __sklearn_tags__(self) -> Any:
        tags = adopt_input_tags(super().__sklearn_tags__(), [member for _, member in self._pairs()])
        tags.transformer_tags.preserves_dtype = []
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also each member by its name, and its parameters as `name__parameter`."""
        parameters: dict[str, Any] = super().get_params(deep)
        for name, member in self._pairs() if deep else ():
            nested = member.get_params() if hasattr(member, "get_params") else {}
            parameters |= {name: member} | {f"{name}__{key}": value for key, value in nested.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """A member is replaced through its name, and dropped by the value 'drop'."""
        self.estimators = parameters.pop("estimators", self.estimators)
        if any(name in parameters for name, _ in self._pairs()):
            self.estimators = [(name, parameters.pop(name, member)) for name, member in self._pairs()]
        return super().set_params(**parameters)

    @property
    def named_estimators(self) -> Bunch:
        """The members as they were given, by name."""
        return Bunch(**dict(self._pairs()))

    def _active_members(self) -> dict[str, Any]:
        pairs = self._pairs()
        if not pairs or len(pairs) != len(self.estimators):
            raise ValueError("estimators must be a non-empty list of (name, estimator) pairs.")
        names = [name for name, _ in pairs]
        for name in names:
            if names.count(name) > 1 or "__" in name or name in self._parameters:
                raise ValueError(
                    f"A member is named {name!r}. Names must be distinct, free of '__', and not those of parameters."
                )
        members = {name: member for name, member in pairs if not is_dropped(member)}
        if not members:
            raise ValueError("Every member of estimators is dropped. Keep at least one.")
        for name, member in members.items():
            check_kind(member, f"The member {name!r}", self, *["regressor"] * self._takes_regressors)
        return members

    def _recipients(self) -> dict[str, Any]:
        """The members that `fit` hands its weights to."""
        return unfrozen(self._active_members())

    def get_metadata_routing(self) -> Any:
        """Which arguments of `fit` go to which members."""
        return router_of(self, unfrozen({name: member for name, member in self._pairs() if not is_dropped(member)}))

    def _hand_out(self, given: Given, sample_weight: Any, groups: Any, fit_params: dict[str, Any]) -> list[Handed]:
        """For each member. With routing, members choose for themselves, unless the ensemble has made the request."""
        members, arguments = self._active_members(), dict(fit_params)
        if is_routing() and sample_weight is not None and not is_requested(self, "sample_weight"):
            arguments["sample_weight"] = sample_weight
        if is_routing() and groups is not None and not is_requested(self, "groups"):
            arguments |= dict.fromkeys(self.get_metadata_routing().consumes("fit", ["groups"]), groups)
        weights = (
            None if "sample_weight" in arguments else self._weights_as_given(sample_weight, given, self._recipients())
        )
        shared = (weights, None if "groups" in arguments else given.groups)
        return [Handed(*shared, routed) for routed in route(self, members, arguments).values()]

    def _weights_as_given(self, sample_weight: Any, given: Given, recipients: dict[str, Any]) -> Floats | None:
        """The user's weights at their own scale, which matters to a regularised member."""
        if given.weights is None:
            return None
        for name, member in recipients.items():
            # A search or a pipeline takes any keyword, and judges for itself.
            if not (takes_weights(member) or _takes_any_keyword(member)):
                raise TypeError(f"The member {name!r} ({type(member).__name__}) does not support sample weights.")
        return given.weights * np.asarray(sample_weight, np.float64).max()

    def _map(self, function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        results = []
        with self._progress() as progress:
            for result in Parallel(self.n_jobs, return_as="generator")(delayed(function)(*each) for each in arguments):
                results.append(result)
                progress.show(len(results) / len(arguments))
        return results

    def _check_loaded(self, fitted: Fitted) -> None:
        names = fitted.attributes["_names"]
        require(fitted.model is None and names == list(self._active_members()), "the members are misnamed")
        check_loaded_members(fitted._replace(members=fitted.members[: len(names)]), len(names), self._takes_regressors)

    def _shares_target(self, member: Any) -> bool:
        return isinstance(member, Estimator) and kind_of_model(member) == kind_of_model(self)

    def _fingerprints(self, given: Given) -> dict[str, int]:
        """Needed only if something learns from these rows, and no member can tell them again."""
        members = () if isinstance(getattr(self, "cv", None), str) else self._active_members().values()
        is_needed = self._recipients() and not any(map(self._shares_target, members))
        return given.fingerprints(None) if is_needed else {}

    def _is_training_data(self, X: Any, y: Any, in_order: bool = True) -> bool:
        """Whether any part of the model was fitted on these rows."""
        X = self._in_fit_order(X)
        members = filter(self._shares_target, map(thawed, self.estimators_))
        return any(member._is_training_data(X, y, in_order) for member in members) or super()._is_training_data(X, y)

    def _title_of(self, member: int) -> str:
        return repr([*self._fitted.attributes["_names"], "final_estimator"][member])

    def _in_fit_order(self, X: Any) -> Any:
        return in_fit_order(X, self._fitted.schema, type(self).__name__)

    def _check_input_names(self, input_features: Any) -> None:
        known = self._fitted.schema
        if input_features is not None and len(input_features) != len(known.columns):
            raise ValueError(f"input_features should have length equal to number of features ({len(known.columns)}).")
        if input_features is not None and known.has_text_names and list(input_features) != known.names:
            raise ValueError("input_features is not equal to feature_names_in_.")

    def _column_names(self, widths: Iterable[int]) -> list[str]:
        stems = (f"{type(self).__name__.lower()}_{name}" for name in self._fitted.attributes["_names"])
        return name_columns(stems, widths)

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members, without those that are dropped."""
        return list(self._fitted.members[: len(self._fitted.attributes["_names"])])

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members by name."""
        fitted = dict(zip(self._fitted.attributes["_names"], self.estimators_, strict=True))
        return Bunch(**({name: "drop" for name, member in self._pairs() if is_dropped(member)} | fitted))


def name_columns(stems: Iterable[str], widths: Iterable[int]) -> list[str]:
    pairs = zip(stems, widths, strict=True)
    return [stem + (str(index) if width > 1 else "") for stem, width in pairs for index in range(width)]
