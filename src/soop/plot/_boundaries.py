"""What a model of two columns predicts across their plane."""

from typing import Any

from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from soop._drawing.style import chart
from soop._estimators.members import verdicts_of
from soop.plot._plane import Plane
from soop.plot._stages import GROWING, at_stages, choose_stages, classes_of, error_of, stage_name, staged_verdicts


@chart
def decision_boundary(model: Any, X: Any, y: Any, sizes: Any = (3, 5, 11), *, ax: Any = None) -> NDArray[Any]:
    """The predictions of a model of two numeric columns, under the rows of X and y. Returns an array of axes.

    A forest, bagging, AdaBoost or gradient boosting gets a panel for its first so many members or rounds, for each of
    `sizes`; nothing is fitted again. Any other estimator gets one panel. Titles give the error on X and y.
    """
    check_is_fitted(model)
    plane, classes = Plane(model, X, y), classes_of(model)
    if isinstance(model, GROWING):
        sizes = choose_stages(model, sizes, "sizes")
        titles = [f"{size:,} {stage_name(model)}{'s' * (size > 1)}" for size in sizes]
        on_rows, on_grid = (at_stages(staged_verdicts(model, table), sizes) for table in (X, plane.grid()))
    else:
        titles = [type(model).__name__]
        on_rows, on_grid = ([verdicts_of(model, table, classes)] for table in (X, plane.grid()))
    panels = plane.panels(ax, len(titles))
    for panel, title, predicted, background in zip(panels, titles, on_rows, on_grid, strict=True):
        plane.shade(panel, background)
        plane.scatter(panel)
        error = error_of(model, plane.truth, predicted)
        panel.set_title(f"{title}: " + (f"MSE {error:.3g}" if classes is None else f"{error:.1%} wrong"), size="medium")
    return panels
