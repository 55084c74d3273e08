"""A table of two numeric columns as points on a plane, in a row of panels."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from matplotlib import colormaps, pyplot
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from soop._data.schema import learn_schema
from soop._data.source import open_table, title_of
from soop._drawing.style import COLOURS, colour, literal, some_rows
from soop._estimators.base import require_one_target
from soop.inspection._results import column_names
from soop.inspection._scoring import read_scored_truth
from soop.plot._stages import classes_of

_CELLS_A_SIDE = 250
_MOST_POINTS = 2000
_MOST_PANELS_A_ROW = 4
_MOST_CLASSES_NAMED = 12
_MARKERS = "os^Dv"


class NotAPlaneError(ValueError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"This picture needs two numeric columns, but {reason}. Fit a model on two such columns.")


class Plane:
    def __init__(self, model: Any, X: Any, y: Any) -> None:
        require_one_target(model, "This picture")
        source = open_table(X)
        n_fitted = getattr(model, "n_features_in_", 2)
        if n_fitted != 2 or source.n_columns != 2:
            raise NotAPlaneError(f"the model has {n_fitted}" if n_fitted != 2 else f"X has {source.n_columns}")
        schema, table = learn_schema(source, None, np.arange(source.n_rows, dtype=np.uint32))
        for position, column in enumerate(schema.columns):
            if column.kind != "number":
                raise NotAPlaneError(f"{title_of(source.names, position)} is of the kind {column.kind!r}")
        if any(getattr(model, "is_categorical_", ())):
            raise NotAPlaneError("the model reads one as a category")
        self._points = np.column_stack(list(table.columns)) + [float(column.origin) for column in schema.columns]
        self._shown = np.flatnonzero(np.isfinite(self._points).all(axis=1))
        if not len(self._shown):
            raise NotAPlaneError("every row has a gap")
        low, high = self._points[self._shown].min(axis=0), self._points[self._shown].max(axis=0)
        margin = np.where(high > low, 0.05 * (high - low), 0.5)
        self._limits = np.column_stack([low - margin, high + margin])
        self._X, self._names, self._classes = X, column_names(schema), classes_of(model)
        self.truth = read_scored_truth(y, self._classes, source.n_rows)
        self._scale = ScalarMappable(Normalize(self.truth.min(), self.truth.max()), colormaps["viridis"])

    def grid(self) -> Any:
        """The centres of the cells that `shade` colours, as the kind of table that X is."""
        centres = (np.linspace(low, high, 2 * _CELLS_A_SIDE + 1)[1::2] for low, high in self._limits)
        cells = np.stack(np.meshgrid(*centres)).reshape(2, -1)
        if nw.dependencies.is_pandas_dataframe(self._X):  # its labels need not be text
            return nw.get_native_namespace(self._X).DataFrame(cells.T, columns=self._X.columns)
        frame = nw.from_native(self._X, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return nw.from_dict(dict(zip(frame.columns, cells, strict=True)), backend=frame.implementation).to_native()
        return cells.T

    def panels(self, ax: Any, count: int) -> NDArray[Any]:
        """The caller's axes or new ones, with labels and a key."""
        n_across = min(count, _MOST_PANELS_A_ROW)
        if ax is None:
            n_down = -(-count // n_across)
            figure = pyplot.figure(figsize=(2.7 * n_across + 1.3, 2.7 * n_down + 0.3), layout="constrained")
            panels = np.array([figure.add_subplot(n_down, n_across, number + 1) for number in range(count)])
        else:
            panels = np.ravel(ax)[:count]
            if len(panels) < count:
                raise ValueError(f"ax must hold {count} axes, one for each panel, but it holds {len(panels)}.")
        for number, panel in enumerate(panels):
            panel.set(xlim=self._limits[0], ylim=self._limits[1], xlabel=literal(self._names[0]))
            if number % n_across:
                panel.tick_params(labelleft=False)
            else:
                panel.set_ylabel(literal(self._names[1]))
        self._add_key(panels[n_across - 1])
        return panels

    def _add_key(self, panel: Any) -> None:
        if self._classes is None:
            panel.figure.colorbar(self._scale, cax=panel.inset_axes((1.04, 0, 0.05, 1)))
            return
        names = [literal(name, 20) for name in self._classes[:_MOST_CLASSES_NAMED]]
        marks = [Line2D([], [], linestyle="", marker=_marker(code), color=colour(code)) for code in range(len(names))]
        title = f"{len(names)} of {len(self._classes)}" if len(names) < len(self._classes) else None
        style = {"frameon": False, "handlelength": 1, "labelspacing": 0.2, "fontsize": "small"}
        panel.legend(marks, names, title=title, loc="upper left", bbox_to_anchor=(1, 1), **style)

    def _colours(self, values: NDArray[Any]) -> NDArray[Any]:
        if self._classes is None:
            return self._scale.to_rgba(values)
        return to_rgba_array(COLOURS)[values.astype(np.intp) % len(COLOURS)]

    def shade(self, panel: Any, predicted: NDArray[Any]) -> None:
        """Colour the background by the predictions for `grid`."""
        image = self._colours(predicted).reshape(_CELLS_A_SIDE, _CELLS_A_SIDE, 4)
        image[..., 3] = 0.75 if self._classes is None else 0.25
        panel.imshow(image, extent=self._limits.ravel(), origin="lower", aspect="auto", interpolation="nearest")

    def scatter(self, panel: Any, weights: NDArray[Any] | None = None) -> None:
        """Draw the rows, or a sample of a long table, with areas in proportion to their weights."""
        rows = np.sort(self._shown[some_rows(len(self._shown), _MOST_POINTS)])
        area = np.clip(3000 / len(rows), 4, 18)
        areas = np.full(len(rows), area) if weights is None else area * weights[rows] / weights.mean()
        markers = np.array([_marker(0 if self._classes is None else code) for code in self.truth[rows]])
        for marker in np.unique(markers).tolist():
            own = markers == marker
            style = {"marker": marker, "edgecolors": "white", "linewidths": 0.3, "alpha": 0.9}
            panel.scatter(*self._points[rows[own]].T, areas[own], self._colours(self.truth[rows[own]]), **style)


def _marker(code: int) -> str:
    """Shapes tell classes apart once the colours repeat."""
    return _MARKERS[code // len(COLOURS) % len(_MARKERS)]
