"""AdaBoost moves weight to the rows that it gets wrong, even if it is their labels that are wrong."""

import numpy as np
from figures import panels, save
from sklearn.datasets import make_moons

import soop


def adaboost(depth, n_rounds):
    tree = soop.DecisionTreeClassifier(max_depth=depth)
    return soop.AdaBoostClassifier(tree, n_estimators=n_rounds, learning_rate=1.0, random_state=0)


X, y = make_moons(100, noise=0.2, random_state=0)
for ax in soop.plot.adaboost_weights(adaboost(1, 20).fit(X, y), X, y, rounds=(1, 2, 3, 20), ax=panels(1, 4, 2.4)):
    ax.set(xticks=[], yticks=[], xlabel="", ylabel="")
save("adaboost-weights")

models = {
    "AdaBoost, depth 3": adaboost(3, 200),
    "AdaBoost, stumps": adaboost(1, 200),
    "forest, leaves of 1 row": soop.RandomForestClassifier(
        200, max_features=1, min_samples_leaf=1, oob_score=False, random_state=0
    ),
    "forest, leaves of 10": soop.RandomForestClassifier(
        200, max_features=1, min_samples_leaf=10, oob_score=False, random_state=0
    ),
}
X_new, y_new = make_moons(2000, noise=0.15, random_state=100)
tables, shares = [make_moons(500, noise=0.15, random_state=seed) for seed in range(10)], [0, 0.05, 0.1, 0.2]


def flip(y, share):
    """The rows are in random order, so the first ones will do."""
    return np.where(np.arange(len(y)) < share * len(y), 1 - y, y)


left, right = panels(1, 2, 3.1)
for name, model in models.items():
    errors = [1 - np.mean([model.fit(X, flip(y, share)).score(X_new, y_new) for X, y in tables]) for share in shares]
    left.plot(shares, errors, "o-", markersize=4, label=name)
    print(f"{name}:", ", ".join(f"{error:.1%} with {share:.0%}" for share, error in zip(shares, errors, strict=True)))
    if isinstance(model, soop.AdaBoostClassifier):
        X, y = tables[0][0], flip(tables[0][1], 0.1)
        held = [weights[:50].sum() for weights in model.fit(X, y).staged_sample_weights(X, y)]
        right.plot(range(1, len(held) + 1), held)
        print(f"  the wrong 10% hold {held[9]:.0%} of the weight in round 10, and {held[-1]:.0%} in round {len(held)}")
left.set(xlabel="Training labels that are wrong", ylabel="Error rate on new rows", xticks=shares, ylim=(0, None))
right.set(xlabel="Round", ylabel="Weight on the wrong 10%", ylim=(0, None))
for axis in (left.xaxis, left.yaxis, right.yaxis):
    axis.set_major_formatter("{x:.0%}")
left.legend(frameon=False)
save("adaboost-wrong-labels")
