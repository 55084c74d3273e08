"""Bagging removes a deep tree's variance, and boosting a shallow tree's bias."""

from figures import panels, save
from sklearn.datasets import make_friedman1

import soop

X, y = make_friedman1(500, noise=1.0, random_state=0)
X_new, y_new = make_friedman1(1000, noise=0.0, random_state=1)  # without noise, which would count as bias

deep, shallow = soop.DecisionTreeRegressor(), soop.DecisionTreeRegressor(max_depth=2)
models = {
    "Full tree": deep,
    "Bagging of 50 full trees": soop.BaggingRegressor(deep, 50, oob_score=False),
    "Tree of depth 2": shallow,
    "Bagging of 50 of depth 2": soop.BaggingRegressor(shallow, 50, oob_score=False),
    "Boosting of 200 of depth 2": soop.GradientBoostingRegressor(
        n_estimators=200,
        learning_rate=0.1,
        max_depth=2,
        max_leaf_nodes=4,
        min_samples_leaf=1,
        max_features=1.0,
        subsample=1.0,
        l2_regularization=0.0,
        max_bins=255,
    ),
}
parts = [soop.inspection.bias_variance(model, X, y, X_new, y_new, n_repeats=20) for model in models.values()]
for name, each in zip(models, parts, strict=True):
    print(f"{name}: error {each.error:.1f} = bias² {each.bias:.1f} + variance {each.variance:.1f}")

ax, biases = panels(1, 1, 2.6), [each.bias for each in parts]
ax.bar_label(ax.barh(list(models), biases, label="bias²"), fmt="%.1f", label_type="center", color="white")
bars = ax.barh(list(models), [each.variance for each in parts], left=biases, label="variance")
ax.bar_label(bars, fmt="%.1f", label_type="center", color="white")
ax.set(xlabel="Mean squared error on new rows")
ax.invert_yaxis()
ax.legend(frameon=False, loc="lower right")
save("bias-variance")
