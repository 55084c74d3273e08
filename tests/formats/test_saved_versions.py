"""Files of every format version open and predict as they did.

`saved/N` holds models of the penguins table in version N, with their predictions for some rows. Once a
release has written a version, its files must never be made again.
"""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import soop
from soop._formats.container import VERSION

SAVED = Path(__file__).with_name("saved")


def test_every_version_has_files():
    assert {path.parent.name for path in SAVED.glob("*/*.soop")} == {str(each + 1) for each in range(VERSION)}


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.soop")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_file_opens_whole(path, outputs):
    expected = json.loads(path.with_name("expected.json").read_text())
    model, recorded = soop.load(path), expected["models"][path.stem]
    assert type(model).__name__ == path.stem
    assert_allclose(outputs(model, pd.DataFrame(expected["rows"])), recorded["predictions"], rtol=1e-12)
    assert list(getattr(model, "classes_", [])) == recorded["classes"]
    assert model.get_params().items() >= recorded["parameters"].items()
