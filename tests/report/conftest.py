import numpy as np
import pandas as pd
import pytest

import soop


@pytest.fixture(scope="session")
def awkward_names():
    return [
        "서울특별시 강남구 " * 5,
        "<script>window.ran=1</script>",
        "$5 to $10",
        '"><img src=x>',
        "W" * 90,
        "_a\0&amp;",
    ]


@pytest.fixture(scope="session")
def awkward_report(awkward_names, tmp_path_factory):
    """Every name serves as a level, a class and a column."""
    rng, names = np.random.default_rng(0), np.array(awkward_names, object)
    codes = rng.integers(0, len(names), 300)
    X = pd.DataFrame({name: (codes + rng.normal(size=300)) * 1e7 for name in names}).assign(**{"지역": names[codes]})
    y = pd.Series(names[np.where(rng.random(300) < 0.8, codes, codes[::-1])], name="</title><b>")
    model = soop.RandomForestClassifier(n_estimators=20, random_state=0).fit(X, y)
    path = tmp_path_factory.mktemp("report") / "report.html"
    soop.report(model, X, y, path)
    return path
