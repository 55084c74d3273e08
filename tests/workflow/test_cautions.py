import numpy as np
import pandas as pd
import pytest

import soop
from soop._workflow.cautions import score_cautions, table_cautions
from soop._workflow.columns import features_of, summarise
from soop._workflow.scores import score


@pytest.mark.parametrize("classes", [None, ["low", "high"]])
def test_leaks_and_identifiers_are_named_and_honest_columns_are_not(classes):
    rng = np.random.default_rng(0)
    price = rng.lognormal(size=600)
    truth = price if classes is None else (price > 4).astype(int)
    X = pd.DataFrame(
        {
            "strong": price * rng.lognormal(0, 0.3, 600),
            "income": rng.choice(10**7, 600, replace=False),
            "tax": price * 0.2 if classes is None else np.where(truth, 1.0, np.nan),
            "row": rng.permutation(750)[:600],
            "name": [f"house {row}" for row in rng.permutation(600)],
        }
    )
    leak, identifier = table_cautions(features_of(X), truth, classes)
    assert leak.startswith("'tax' alone predicts")
    assert identifier.startswith("'row' and 'name' each looks like an identifier")


def test_few_rows_and_rare_classes():
    few, rare = table_cautions(features_of(np.zeros((40, 1))), np.repeat([0, 1], [37, 3]), np.array(["a", "b"]))
    assert "only 40 rows" in few
    assert "'b' (3 rows)" in rare


def test_a_model_must_clearly_beat_the_baseline():
    targets = np.random.default_rng(0).normal(size=200)
    assert "not clearly better" in score_cautions(score(targets, targets * 0.02, "rows"))[0]
    assert not score_cautions(score(targets, targets * 0.5, "rows"))


def test_columns_are_described_as_a_vote_s_members_read_them(messy):
    X, y = messy
    vote = soop.VotingClassifier([("tree", soop.DecisionTreeClassifier(categorical_features=["code"]))]).fit(X, y)
    found = {column.name: column for column in map(summarise, features_of(X.assign(extra=1), vote))}
    assert [column.kind for column in found.values()] == ["number", "category", "date", "category", "category"]
    assert found["city"].gap_share == X["city"].isna().mean()
    assert found["city"].values.startswith(f"4 levels: {X['city'].mode()[0]}")
    assert found["day"].values == f"{X['day'].min():%Y-%m-%d} to {X['day'].max():%Y-%m-%d}"
    assert summarise(features_of(X)[-1]).values == "0 to 4"
