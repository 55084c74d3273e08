"""The guide's scripts run, and between them make just the figures that it shows."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = ROOT / "examples" / "ensembles"
SECTIONS = (ROOT / "docs" / "ensembles.md").read_text(encoding="utf-8").split("\n## ")


@pytest.mark.parametrize("name", sorted({script.name for script in SCRIPTS.glob("*.py")} - {"figures.py"}))
def test_a_script_makes_the_figures_of_its_section(name, tmp_path, monkeypatch):
    (section,) = (each for each in SECTIONS if f"(../examples/ensembles/{name})" in each)
    matplotlib.use("Agg")
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path)])
    runpy.run_path(str(SCRIPTS / name))
    shown = set(re.findall(r"\]\(figures/(.+?)\)", section))
    assert shown and {figure.name for figure in tmp_path.iterdir()} == shown
    assert all((ROOT / "docs" / "figures" / figure).is_file() for figure in shown)
