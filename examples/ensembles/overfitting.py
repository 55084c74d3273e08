"""Four ways to keep gradient boosting from overfitting, each tried on the same reckless model."""

import numpy as np
from figures import GREY, panels, save
from sklearn.datasets import make_friedman1

import soop

RECKLESS = {
    "n_estimators": 300,
    "learning_rate": 0.5,
    "subsample": 1.0,
    "max_leaf_nodes": 16,
    "min_samples_leaf": 1,
    "max_features": 1.0,
    "l2_regularization": 0.0,
    "max_bins": 255,
    "random_state": 0,
}
REMEDIES = {
    "Subsampling": {
        "half the rows": {"subsample": 0.5},
        "half, rate 0.03": {"subsample": 0.5, "learning_rate": 0.03},
    },
    "Shrinkage": {"rate 0.1": {"learning_rate": 0.1}, "rate 0.03": {"learning_rate": 0.03}},
    "Tree limits": {"2 leaves": {"max_leaf_nodes": 2}, "50 rows a leaf": {"min_samples_leaf": 50}},
}
tables = [make_friedman1(1000, noise=3.0, random_state=seed) for seed in range(5)]
X_new, y_new = make_friedman1(2000, noise=3.0, random_state=100)


def fit(**changes):
    return [soop.GradientBoostingRegressor(**RECKLESS | changes).fit(*table) for table in tables]


def errors_by_round(name, changes):
    runs = [[np.mean((each - y_new) ** 2) for each in model.staged_predict(X_new)] for model in fit(**changes)]
    errors = np.mean(runs, axis=0)
    print(f"{name}: {errors.min():.1f} at its best, in round {errors.argmin() + 1}; {errors[-1]:.1f} at the end")
    return range(1, len(errors) + 1), errors


*axes, last = panels(2, 2, 5.6).flat
reckless = errors_by_round("reckless", {})
for ax, (title, variants) in zip(axes, REMEDIES.items(), strict=True):
    ax.plot(*reckless, color=GREY, label="reckless")
    for name, changes in variants.items():
        ax.plot(*errors_by_round(name, changes), label=name)
    ax.set(title=title, xscale="log", xlabel="Rounds", ylabel="Squared error on new rows", ylim=(9, 30))
    ax.xaxis.set_major_formatter("{x:.0f}")
    ax.legend(frameon=False, loc="upper right")

stopped = fit(n_iter_no_change=20, validation_fraction=0.2)
error = np.mean([(model.predict(X_new) - y_new) ** 2 for model in stopped])
print(f"early stopping: {error:.1f}, keeping rounds", [model.n_estimators_ for model in stopped])
soop.plot.learning_curve(stopped[0], ax=last).set_title("Early stopping")
save("overfitting")
