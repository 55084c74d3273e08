"""A matplotlib chart as inline SVG whose text the browser sets, in its own fonts and so in any script."""

import io
import math
import re
import unicodedata
from typing import Any, NamedTuple
from xml.etree import ElementTree

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

from soop._drawing.style import literal, prepare_axes

# In points. A phone shows a chart at about 1.25 pixels a point, so its text is 11 pixels high there.
_WIDTH, _HEIGHT, _FONT_SIZE = 272, 184, 9
_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}
_RULE, _GRID = "#aab1b9", "#e8ebee"


def _ems(text: str) -> float:
    """A generous guess at a text's width, since only the browser knows the font."""
    return sum(
        1.05 if unicodedata.east_asian_width(each) in "WF" or each in "MWmw@%…" else 0.72 if each.isupper() else 0.6
        for each in text
    )


def fitted_label(name: object, most_ems: float = 13) -> str:
    """A user's name, cut to leave room for the chart."""
    text = " ".join(str(name).split())[:100]
    length = max(length for length in range(len(text) + 1) if _ems(text[:length]) <= most_ems)
    return literal(text, length)


class _Renderer(RendererSVG):
    """It needs no glyphs and no rcParams, which matplotlib's own way of keeping text as text would."""

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> tuple[float, float, float]:
        return _ems(s) * _FONT_SIZE, _FONT_SIZE, 0.2 * _FONT_SIZE

    def draw_text(
        self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, ismath: Any = False, mtext: Any = None
    ) -> None:
        # Anchoring text where it is aligned hides the error in its width.
        anchor, share = _ANCHORS[mtext.get_horizontalalignment() if mtext else "center"]
        reach, turn = share * _ems(s) * _FONT_SIZE, math.radians(angle)
        place = f"translate({x + reach * math.cos(turn):.1f} {y - reach * math.sin(turn):.1f})"
        attributes = {"transform": place + f" rotate({-angle:g})" * bool(angle), "text-anchor": anchor}
        text = "".join(each if each.isprintable() else "�" for each in s)
        self.writer.element("text", text, attributes)  # type: ignore[no-untyped-call]

    def open_group(self, s: str, gid: Any = None) -> None:
        """Groups would only add bulk, and ids that every chart repeats."""

    def close_group(self, s: str) -> None:
        pass


class _Canvas(FigureCanvasBase):
    def get_renderer(self) -> _Renderer:
        """The one that the layout measures with."""
        return _Renderer(1, 1, io.StringIO())  # type: ignore[no-untyped-call]


class Chart(NamedTuple):
    title: str
    caption: str
    ax: Axes


class Picture(NamedTuple):
    svg: Markup
    legend: list[tuple[str, str]]  # labels and colours, which HTML wraps better than a chart could


def new_axes(height: float = _HEIGHT) -> Axes:
    figure = Figure((_WIDTH / 72, height / 72), dpi=72, layout="constrained", frameon=False)
    _Canvas(figure)
    return prepare_axes(figure.add_subplot(facecolor="none"))


def _take_legend(ax: Axes) -> list[tuple[str, str]]:
    if (legend := ax.get_legend()) is None:
        return []
    legend.remove()
    pairs: Any = zip(legend.get_texts(), legend.get_lines(), strict=True)
    return [(text.get_text().replace(r"\$", "$"), to_hex(line.get_color())) for text, line in pairs]


def _compact(document: str, prefix: str) -> ElementTree.Element:
    """Without namespaces, page-wide styles or idle digits, and with ids of its own that are the same on each run."""
    root = ElementTree.fromstring(document)
    ids = {each.attrib["id"]: f"{prefix}-{number}" for number, each in enumerate(root.iterfind(".//*[@id]"))}
    for element in root.iter():
        element.tag, element.tail = element.tag.rpartition("}")[2], None
        element.text = element.text if element.tag == "text" else None
        element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
        attributes = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
        for name in attributes.keys() & {"id", "href", "clip-path"}:
            attributes[name] = re.sub(r"\w+", lambda word: ids.get(word[0], word[0]), attributes[name])
        for name in attributes.keys() & {"d", "x", "y"}:
            attributes[name] = " ".join(re.sub(r"(\.\d)\d+", r"\1", attributes[name]).split())
        element.attrib = attributes
    return root


def draw(chart: Chart, prefix: str) -> Picture:
    """`prefix` must differ between the charts of a page."""
    ax, buffer = chart.ax, io.StringIO()
    legend, (width, height) = _take_legend(ax), ax.figure.bbox.size
    ax.spines[:].set_color(_RULE)
    ax.tick_params(color=_RULE, length=2.5, labelsize=_FONT_SIZE, grid_color=_GRID, grid_alpha=1)
    for text in ax.findobj(Text):
        text.set(fontsize=_FONT_SIZE, usetex=False)
    renderer = _Renderer(width, height, buffer)  # type: ignore[no-untyped-call]
    ax.figure.draw(renderer)
    renderer.finalize()  # type: ignore[no-untyped-call]
    root = _compact(buffer.getvalue(), prefix)
    root.attrib = {"viewBox": root.attrib["viewBox"], "font-size": str(_FONT_SIZE), "role": "img"}
    root.set("aria-label", f"Chart: {chart.title}. {chart.caption}")
    return Picture(Markup(ElementTree.tostring(root, "unicode")), legend)
