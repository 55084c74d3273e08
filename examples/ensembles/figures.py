"""What the guide's scripts share. Each takes the folder for its figures as an argument; docs/figures by default."""

import io
import sys
from pathlib import Path

from matplotlib import pyplot
from PIL import Image  # installed with matplotlib

BLUE, RED, GREEN, PINK, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#767676"


def panels(n_down, n_across, height, **options):
    figure, axes = pyplot.subplots(n_down, n_across, figsize=(9, height), layout="constrained", **options)
    for ax in figure.axes:
        ax.set_prop_cycle(color=[BLUE, RED, GREEN, PINK])
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def save(name):
    """Write the current figure with a palette of 256 colours, which keeps the file small."""
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "docs" / "figures"
    folder.mkdir(parents=True, exist_ok=True)
    pyplot.savefig(png := io.BytesIO(), dpi=100)
    pyplot.close()
    Image.open(png).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(folder / f"{name}.png", optimize=True)
