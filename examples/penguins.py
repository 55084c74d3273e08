"""Tell the species of penguins from a table with text and gaps.

The data are from the R package palmerpenguins, by Allison Horst, Alison Hill and Kristen Gorman (CC0).
"""

import tempfile
from pathlib import Path

import pandas as pd

import soop

X = pd.read_csv(Path(__file__).with_name("penguins.csv")).sample(frac=1, random_state=0)
y = X.pop("species")
print("The first run compiles the kernels, which takes some seconds. Later runs load them.\n")

forest = soop.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
print(f"Forest: {forest.oob_score_:.1%} right, out of bag. It relies on")
print(pd.Series(forest.feature_importances_, X.columns).nlargest(3).round(2).to_string(), "\n")

boost = soop.GradientBoostingClassifier(random_state=0).fit(X[:250], y[:250])
with tempfile.TemporaryDirectory() as folder:
    boost.save(Path(folder, "penguins.soop"))
    loaded = soop.load(Path(folder, "penguins.soop"))
print(f"Boosting, saved and loaded: {loaded.score(X[250:], y[250:]):.1%} right on {len(X) - 250} new rows.")
