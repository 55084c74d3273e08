"""A forest's trees are worse than bagging's, but their vote is better."""

import numpy as np
from figures import panels, save
from sklearn.datasets import load_digits
from sklearn.model_selection import ShuffleSplit

import soop

X, y = load_digits(return_X_y=True)
models = {
    "bagging": soop.BaggingClassifier(soop.DecisionTreeClassifier(), 100, oob_score=False),
    "forest, 6 of 64 columns a split": soop.RandomForestClassifier(
        100, max_features=6, min_samples_leaf=1, oob_score=False
    ),
}


def errors_by_size(model, train, test):
    model.fit(X[train], y[train])
    votes = np.cumsum([tree.predict_proba(X[test]) for tree in model.estimators_], axis=0)
    return (votes.argmax(axis=2) != y[test]).mean(axis=1)


ax, curves = panels(1, 1, 3.0), []
splits = list(ShuffleSplit(10, test_size=0.5, random_state=0).split(X))
for name, model in models.items():
    runs = [errors_by_size(model.set_params(random_state=seed), *split) for seed, split in enumerate(splits)]
    curves.append(errors := np.mean(runs, axis=0))
    ax.plot(range(1, 101), errors, label=name)
    print(f"{name}:", ", ".join(f"{errors[size - 1]:.1%} with {size}" for size in (1, 3, 10, 100)))
print("The forest is ahead from", np.flatnonzero(curves[1] >= curves[0]).max() + 2, "trees on")

ax.set(xscale="log", xlabel="Trees", ylabel="Error rate on new rows", ylim=(0, None))
ax.set_xticks(sizes := [1, 2, 3, 5, 10, 20, 50, 100], sizes)
ax.yaxis.set_major_formatter("{x:.0%}")
ax.legend(frameon=False)
save("forest-and-bagging")
