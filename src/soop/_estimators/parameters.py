"""Every parameter's meaning and allowed values, once. Checks and docstrings are made from this table."""

import inspect
import math
import numbers
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from soop._grow.bags import MOST_DRAWS_A_ROW

Class = TypeVar("Class", bound=type)


class Form(NamedTuple):
    """One kind of value that a parameter may take."""

    description: str
    admits: Callable[[Any], Any]


def _is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def integer(lowest: int, highest: int = 2**62) -> Form:
    words = f"an int of at least {lowest}" if highest == 2**62 else f"an int from {lowest} to {highest}"
    return Form(words, lambda value: _is_number(value, numbers.Integral) and lowest <= value <= highest)


def real(interval: str, kind: type = numbers.Real) -> Form:
    """`interval` is written as in "(0, 1]"."""
    lowest, highest = map(float, interval[1:-1].split(","))
    ends = [end for end, bracket in ((lowest, interval[0]), (highest, interval[-1])) if bracket in "[]"]
    return Form(
        f"a float in {interval}", lambda value: _is_number(value, kind) and (lowest < value < highest or value in ends)
    )


def share(interval: str) -> Form:
    """A float that stands for a part of something, where an int would stand for a count."""
    form = real(interval)
    return form._replace(admits=lambda value: form.admits(value) and not isinstance(value, numbers.Integral))


def one_of(*names: str) -> Form:
    return Form(", ".join(map(repr, names)), lambda value: isinstance(value, str) and value in names)


NONE = Form("None", lambda value: value is None)
BOOLEAN = Form("a bool", lambda value: isinstance(value, bool | np.bool_))
MAPPING = Form("a dict", lambda value: isinstance(value, Mapping))
SEQUENCE = Form("a list", lambda value: np.iterable(value) and not isinstance(value, str | Mapping))
CALLABLE = Form("a function", callable)
GENERATOR = Form("a NumPy generator", lambda value: isinstance(value, np.random.RandomState | np.random.Generator))
NONZERO = Form("an int other than 0", lambda value: _is_number(value, numbers.Integral) and value != 0)


class Parameter:
    def __init__(self, meaning: str, *forms: Form) -> None:
        self.meaning, self.forms = meaning, forms

    def narrowed(self, *forms: Form) -> "Parameter":
        return Parameter(self.meaning, *forms)

    @property
    def choices(self) -> str:
        *others, last = (form.description for form in self.forms)
        return f"{', '.join(others)} or {last}" if others else last


PARAMETERS = {
    "bootstrap": Parameter("Whether each tree draws its rows with replacement, or takes them all.", BOOLEAN),
    "categorical_features": Parameter(
        "Names, positions or a mask of columns whose numbers are codes for categories. Text and categorical "
        "dtypes need no mention.",
        SEQUENCE,
        one_of("from_dtype"),
        NONE,
    ),
    "class_weight": Parameter(
        "A factor for the rows of each label. 'balanced' gives all classes the same total weight.",
        MAPPING,
        one_of("balanced"),
        NONE,
    ),
    "criterion": Parameter("The impurity that splits reduce.", one_of("squared_error", "friedman_mse")),
    "l2_regularization": Parameter(
        "Added to a leaf's hessian, which shrinks the values of small leaves.", real("[0, inf)")
    ),
    "learning_rate": Parameter("The factor on each tree's values.", real("(0, inf)")),
    "loss": Parameter("What boosting minimises.", one_of("squared_error")),
    "max_bins": Parameter("The most bins for a numeric column's values. Gaps get one more.", integer(2, 255)),
    "max_depth": Parameter("The most splits from the root to a leaf.", integer(1), NONE),
    "max_features": Parameter(
        "The number or share of columns that each node draws to choose its split from; None means all.",
        integer(1),
        share("(0, 1]"),
        one_of("sqrt", "log2"),
        NONE,
    ),
    "max_leaf_nodes": Parameter(
        "The most leaves in a tree. The splits that gain most are made first.", integer(2), NONE
    ),
    "max_samples": Parameter(
        "The number or share of rows that each tree draws; None means as many as there are.",
        integer(1),
        share(f"(0, {MOST_DRAWS_A_ROW}]"),
        NONE,
    ),
    "min_impurity_decrease": Parameter(
        "The least that a split must lower impurity, weighted by its node's share of the tree's weight.",
        real("[0, inf)"),
    ),
    "min_samples_leaf": Parameter("The least number or share of rows in a leaf.", integer(1), share("(0, 1)")),
    "min_samples_split": Parameter("The least number or share of rows that can be split.", integer(2), share("(0, 1]")),
    "min_split_gain": Parameter(
        "What a split must gain, as G²/(H + l2) summed over its sides less that of its node.", real("[0, inf)")
    ),
    "min_weight_fraction_leaf": Parameter("The least share of a tree's weight in a leaf.", real("[0, 0.5]")),
    "monotonic_cst": Parameter(
        "For each column, or by name: 1 if predictions may only rise with it, -1 if only fall, 0 if neither.",
        SEQUENCE,
        MAPPING,
        NONE,
    ),
    "n_estimators": Parameter("The number of trees, or of rounds in boosting.", integer(1, 10_000_000)),
    "n_iter_no_change": Parameter(
        "Stop after this many rounds without progress on validation rows, and keep the best round. None means no "
        "early stopping, or 30 rounds if fit is given X_val.",
        integer(1),
        NONE,
    ),
    "n_jobs": Parameter(
        "The most threads. None or -1 means every core that the process may use, -2 all but one. The results do "
        "not depend on it.",
        NONZERO,
        NONE,
    ),
    "oob_score": Parameter(
        "Whether to score each row by the trees that left it out: by accuracy, R², or a function of the true and "
        "predicted targets.",
        BOOLEAN,
        CALLABLE,
    ),
    "random_state": Parameter(
        "The seed. None takes one from NumPy's global generator.",
        integer(0, 2**63 - 1)._replace(description="an int of at least 0"),
        GENERATOR,
        NONE,
    ),
    "subsample": Parameter("The chance of each row to take part in each tree.", real("(0, 1]")),
    "tol": Parameter(
        "The share of the validation loss that a round must take off to count as progress.", real("[0, 1)")
    ),
    "validation_fraction": Parameter(
        "The share of rows held out for early stopping, if there is no X_val.", real("(0, 1)")
    ),
    "verbose": Parameter(
        "Whether a fit of over two seconds shows a progress bar. None means only in a terminal or a notebook.",
        BOOLEAN,
        integer(0),
        NONE,
    ),
    "voting": Parameter(
        "'soft' averages the trees' probabilities; with 'hard' each tree gives one vote, and probabilities are "
        "shares of the votes.",
        one_of("soft", "hard"),
    ),
}


def check_parameters(estimator: Any) -> None:
    for name, parameter in estimator._parameters.items():
        value = getattr(estimator, name)
        if not any(form.admits(value) for form in parameter.forms):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {parameter.choices}, not {value!r}."
            )


def with_parameters(**own: Parameter) -> Callable[[Class], Class]:
    """Give an estimator the checks and descriptions of its parameters, from the table unless given here."""

    def decorate(estimator: Any) -> Any:
        arguments = inspect.signature(estimator).parameters
        estimator._parameters = {name: own.get(name) or PARAMETERS[name] for name in arguments}
        lines = [inspect.cleandoc(estimator.__doc__ or ""), "", "Parameters", "----------"]
        for name, parameter in estimator._parameters.items():
            lines.append(f"{name} : {parameter.choices}, default={arguments[name].default!r}")
            lines += textwrap.wrap(parameter.meaning, 100, initial_indent="    ", subsequent_indent="    ")
        estimator.__doc__ = "\n".join(lines)
        return estimator

    return decorate


def count_of(value: float, total: int) -> int:
    """A number of rows, given as a count or as a share of `total`."""
    return int(value) if isinstance(value, numbers.Integral) else math.ceil(value * total)


def count_features(max_features: float | str | None, n_columns: int) -> int:
    if isinstance(max_features, numbers.Integral):
        return min(int(max_features), n_columns)
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)))
    return n_columns if max_features is None else max(1, int(max_features * n_columns))


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**62))
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int((random_state or np.random).randint(2**62, dtype=np.int64))
