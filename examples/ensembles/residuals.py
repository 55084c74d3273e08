"""Each round of gradient boosting fits a small tree to what the rounds before it left over."""

import numpy as np
from figures import BLUE, GREY, RED, panels, save

import soop

rng = np.random.default_rng(0)
x = np.sort(rng.uniform(0, 2 * np.pi, (200, 1)), axis=0)
y = np.sin(x[:, 0]) + rng.normal(0, 0.2, len(x))

model = soop.GradientBoostingRegressor(
    n_estimators=31,
    learning_rate=0.3,
    max_leaf_nodes=4,
    min_samples_leaf=5,
    subsample=1.0,
    l2_regularization=0.0,
    max_bins=255,
).fit(x, y)
fits = [np.full(len(y), y.mean()), *model.staged_predict(x)]

axes = panels(2, 4, 3.9, sharex=True, sharey=True)
for (above, below), n_rounds in zip(axes.T, (0, 2, 6, 30), strict=True):
    residuals = y - fits[n_rounds]
    above.plot(x, y, ".", color=GREY, markersize=3)
    above.plot(x, fits[n_rounds], BLUE)
    above.set(title=f"After {n_rounds} rounds", xticks=[])
    below.plot(x, residuals, ".", color=GREY, markersize=3)
    below.plot(x, model.estimators_[n_rounds, 0].predict(x), RED)
    print(f"After {n_rounds} rounds the residuals' standard deviation is {residuals.std():.2f}")
axes[0, 0].set_ylabel("Target and model")
axes[1, 0].set_ylabel("Residuals, next tree")
save("residuals")
