"""A tree that underfits, one that fits well and one that overfits."""

import numpy as np
from figures import GREY, RED, panels, save
from sklearn.metrics import mean_squared_error

import soop

rng = np.random.default_rng(0)
x = rng.uniform(0, 2 * np.pi, (5100, 1))
y = np.sin(x[:, 0]) + rng.normal(0, 0.3, len(x))
train, new, line = slice(100), slice(100, None), np.linspace(0, 2 * np.pi, 600)[:, None]

trees = {n: soop.DecisionTreeRegressor(max_leaf_nodes=n).fit(x[train], y[train]) for n in range(2, 101)}
errors = {
    name: {n: mean_squared_error(y[rows], tree.predict(x[rows])) for n, tree in trees.items()}
    for name, rows in {"training rows": train, "new rows": new}.items()
}
best = min(trees, key=errors["new rows"].get)

*fits, curves = panels(1, 4, 2.7, width_ratios=[1, 1, 1, 1.4])
for ax, verdict, n_leaves in zip(fits, ("Underfit", "Good", "Overfit"), (2, best, 100), strict=True):
    ax.plot(x[train], y[train], ".", color=GREY, markersize=4)
    ax.plot(line, np.sin(line), "k:", line, trees[n_leaves].predict(line), RED, linewidth=1.2)
    ax.set(title=f"{verdict}: {n_leaves} leaves", xticks=[], yticks=[])
    print(f"{n_leaves} leaves:", ", ".join(f"{each[n_leaves]:.3f} on {name}" for name, each in errors.items()))
for name, each in errors.items():
    curves.plot(list(each), list(each.values()), label=name)
curves.axhline(0.3**2, color=GREY, linestyle=":", label="noise")
curves.set(xscale="log", xlabel="Leaves", ylabel="Mean squared error", ylim=(0, 0.32))
curves.set_xticks([2, 10, 100], [2, 10, 100])
curves.legend(frameon=False, fontsize="small")
save("fitting")
