"""Table 2 of Breiman's "Random Forests" (2001): python -m benchmarks.breiman FOLDER

Each forest has 100 unpruned trees that vote. "Selection" grows one with 1 column a node and one with
int(log2(M) + 1) of the M columns, and keeps the one with the lower out-of-bag error. Small sets hold out
a random tenth, 100 times over. The published figures are second-hand, from two transcriptions of the paper.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import soop

# target, rows to train on (None: random tenths), published error of AdaBoost, of selection, of a single input
SETS = {
    "glass": ("Type", None, 22.0, 20.6, 21.2),
    "breast_cancer": ("Class", None, 3.2, 2.9, 2.7),
    "diabetes": ("diabetes", None, 26.6, 24.2, 24.3),
    "sonar": ("Class", None, 15.6, 15.9, 18.0),
    "vowel": ("Class", None, 4.1, 3.4, 3.3),
    "ionosphere": ("Class", None, 6.4, 7.1, 7.5),
    "vehicle": ("Class", None, 23.2, 25.8, 26.4),
    "votes": ("Class", None, 4.8, 4.1, 4.6),
    "letters": ("lettr", 15_000, 3.4, 3.5, 4.7),
    "satellite": ("classes", 4_435, 8.8, 8.6, 10.5),
}
METHODS = ["AdaBoost", "selection", "single input"]


def errors(X, y, train, test, seed):
    def fitted(model):
        return model.fit(X.iloc[train], y[train])

    single, several = (
        fitted(soop.RandomForestClassifier(max_features=tried, voting="hard", oob_score=True, random_state=seed))
        for tried in (1, int(np.log2(X.shape[1]) + 1))
    )
    # The paper gives AdaBoost 50 trees. Resampling keeps a full tree from being perfect at once.
    boosted = fitted(soop.AdaBoostClassifier(soop.DecisionTreeClassifier(), sampling="resample", random_state=seed))
    selected = max(single, several, key=lambda forest: forest.oob_score_)
    return [100 * np.mean(model.predict(X.iloc[test]) != y[test]) for model in (boosted, selected, single)]


def main(folder):
    rows = {}
    for name, (target, n_train, *published) in SETS.items():
        X = pd.read_parquet(next(Path(folder).rglob(f"{name}.parquet")))
        y, runs = X.pop(target).to_numpy(), []
        for seed in range(5 if n_train else 100):
            order = np.arange(len(X)) if n_train else np.random.default_rng(seed).permutation(len(X))
            runs.append(errors(X, y, *np.split(order, [n_train or round(0.9 * len(X))]), seed))
        rows[name] = np.column_stack([np.mean(runs, axis=0), published]).ravel()
    table = pd.DataFrame(rows, pd.MultiIndex.from_product([METHODS, ["soop", "published"]])).T
    table.loc["mean"] = table.mean()
    print("Test error, %", table.round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
