"""Running an exported model as a user would, with the function that the manual gives."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.base import is_classifier

from tests.manual import ROOT, blocks_of


@pytest.fixture(scope="session")
def make_feed():
    (block,) = (block.text for block in blocks_of(ROOT / "docs" / "onnx.md") if "def make_feed" in block.text)
    exec(block, names := {})
    return names["make_feed"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def exported(path):
    def export(model):
        model.to_onnx(path)
        onnx.checker.check_model(path, full_check=True)
        return onnxruntime.InferenceSession(path)

    return export


@pytest.fixture
def agrees(exported, make_feed):
    """Exports a model, compares it with the file on a table, and returns the session."""

    def compare(model, X):
        session = exported(model)
        outputs = session.run(None, make_feed(session, X if hasattr(X, "columns") else pd.DataFrame(X).add_prefix("x")))
        expected = model.predict_proba(X) if is_classifier(model) else model.predict(X).reshape(len(X), -1)
        np.testing.assert_allclose(outputs[-1], expected, rtol=1e-12, atol=1e-14, strict=True)
        if is_classifier(model):
            assert outputs[0].tolist() == model.predict(X).tolist()
        return session

    return compare


@pytest.fixture
def fresh(messy):
    """Other rows for the messy table, with unseen levels, infinities and gaps in every column."""
    rng = np.random.default_rng(1)
    X = messy[0].apply(lambda column: column.sample(400, replace=True, random_state=rng).reset_index(drop=True))
    X.loc[::7, "city"] = "Quito"
    X.loc[::11, "size"] = rng.choice([-np.inf, np.inf], 37)
    X["code"] = rng.choice([0, 1, 2, 3, 4, 9, 2.5, np.nan], 400)
    return X
