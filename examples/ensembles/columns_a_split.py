"""The number of columns k that a split may choose from trades the trees' strength against their correlation."""

import time
import timeit

from figures import panels, save
from sklearn.datasets import load_digits, make_classification

import soop

tables = {
    "digits": load_digits(return_X_y=True),
    "4 useful columns": make_classification(1797, 64, n_informative=4, n_redundant=0, random_state=0),
}
choices = [1, 2, 6, 16, 64]  # both tables have d = 64 columns, so log₂ d = 6


def measure(X, y, k):
    forest = soop.RandomForestClassifier(
        100, max_features=k, min_samples_leaf=1, oob_score=True, random_state=0, n_jobs=1
    )
    milliseconds = 1000 * min(timeit.repeat(lambda: forest.fit(X, y), timer=time.process_time, repeat=3, number=1))
    trees = soop.inspection.diversity(forest, X, y)
    return trees.strength, trees.correlation, 100 * (1 - forest.oob_score_), milliseconds


axes = panels(1, 4, 2.8)
for name, table in tables.items():
    results = [measure(*table, k) for k in choices]
    for k, each in zip(choices, results, strict=True):
        print("{}, k = {}: strength {:.2f}, correlation {:.3f}, error {:.1f}%, {:.0f} ms".format(name, k, *each))
    for ax, values in zip(axes, zip(*results, strict=True), strict=True):
        ax.plot(choices, values, "o-", markersize=4, label=name)
for ax, title in zip(axes, ("Strength", "Correlation ρ", "Out-of-bag error, %", "CPU time, ms"), strict=True):
    ax.set(title=title, xscale="log", xlabel="k", ylim=(0, None))
    ax.set_xticks([1, 6, 64], ["1", "log₂ d", "d"])
    ax.minorticks_off()
axes[0].figure.legend(handles=axes[0].lines, loc="outside lower center", ncols=2, frameon=False)
save("columns-a-split")
