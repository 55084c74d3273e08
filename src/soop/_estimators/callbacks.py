"""Telling a user's functions, and scikit-learn's callbacks, of each round of boosting."""

import copy
from collections.abc import Callable
from typing import Any

from soop._estimators.parameters import CALLABLE, NONE, Form, check_argument
from soop._estimators.state import Fitted
from soop._fit.curves import Round

Watcher = Callable[[Round, Callable[[], Fitted]], bool]
"""Takes a round and a maker of the model so far, and says whether to stop."""

_FUNCTIONS = Form(
    "a list of functions", lambda value: isinstance(value, list | tuple) and all(map(CALLABLE.admits, value))
)


def watcher_of(functions: Any) -> Watcher | None:
    for function in functions if isinstance(functions, list | tuple) else ():
        if type(function).__module__.startswith(("lightgbm.", "xgboost.")):
            raise ValueError(
                "callbacks takes functions of one round, not those of LightGBM or XGBoost. For early stopping set "
                "n_iter_no_change, for progress set verbose, and for the history read curves_."
            )
    check_argument("callbacks", functions, _FUNCTIONS, NONE)
    # Each is called, also after one that asks to stop.
    return (lambda done, _: any([function(done) for function in functions])) if functions else None  # noqa: C419


def fit_as_task(estimator: Any, fit: Callable[[Watcher], Fitted], own: Watcher | None, **data: Any) -> Fitted:
    """Fit under the callbacks of `set_callbacks`, with a subtask for each round. `data` is what their hooks may take.

    Whether another round follows is known only once it has been grown, so both of its hooks come after it.
    """
    context = estimator._init_callback_context(max_subtasks=None)

    def end(task: Any, so_far: Callable[[], Fitted]) -> bool:
        return task.call_on_fit_task_end(
            estimator=estimator, reconstruction_attributes=lambda: vars(copy.copy(estimator)._adopt(so_far())), **data
        )

    def watch(done: Round, so_far: Callable[[], Fitted]) -> bool:
        task = context.subcontext(task_name="round").call_on_fit_task_begin(estimator=estimator, **data)
        return end(task, so_far) | bool(own and own(done, so_far))

    context.call_on_fit_task_begin(estimator=estimator, **data)
    fitted = fit(watch)
    end(context, lambda: fitted)
    return fitted
