"""Bagging votes down the slivers that single trees cut, and boosting builds a boundary from straight cuts."""

import numpy as np
from figures import panels, save
from sklearn.datasets import make_moons

import soop

X_new, y_new = make_moons(5000, noise=0.3, random_state=100)
makers = {
    "Bagged full trees": lambda size, seed: soop.BaggingClassifier(
        soop.DecisionTreeClassifier(), size, oob_score=False, random_state=seed
    ),
    "AdaBoost on stumps": lambda size, seed: soop.AdaBoostClassifier(
        soop.DecisionTreeClassifier(max_depth=1), n_estimators=size, learning_rate=1.0, random_state=seed
    ),
}
tables = [make_moons(200, noise=0.3, random_state=seed) for seed in range(20)]

for row, (name, make) in zip(panels(2, 3, 5.4), makers.items(), strict=True):
    soop.plot.decision_boundary(make(11, 0).fit(*tables[0]), *tables[0], sizes=(3, 5, 11), ax=row)
    for ax in row:
        ax.set(xticks=[], yticks=[], xlabel="")
    row[0].set_ylabel(name)
    for size in (1, 3, 5, 11):
        scores = [make(size, seed).fit(*table).score(X_new, y_new) for seed, table in enumerate(tables)]
        print(f"{name}, {size}: {1 - np.mean(scores):.1%} wrong on new rows, over {len(tables)} training sets")
save("boundaries")
