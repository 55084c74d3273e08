"""A bootstrap sample holds about 63.2% of the rows, and the rest can test the tree that it trains."""

import numpy as np
from figures import GREY, panels, save
from scipy.stats import poisson
from sklearn.datasets import make_classification

import soop

X, y = make_classification(11_000, n_features=10, n_informative=5, flip_y=0.05, random_state=0)


def fit(n_rows):
    forest = soop.RandomForestClassifier(300, max_features=3, min_samples_leaf=1, oob_score=True, random_state=0)
    return forest.fit(X[:n_rows], y[:n_rows])


forests = {n_rows: fit(n_rows) for n_rows in (5, 10, 30, 100, 300, 1000)}
shares = [np.mean([len(np.unique(bag)) for bag in each.estimators_samples_]) / n for n, each in forests.items()]
forest = forests[1000]
draws = np.concatenate([np.bincount(bag, minlength=1000) for bag in forest.estimators_samples_])
for n_rows, share in zip(forests, shares, strict=True):
    print(f"{n_rows} rows: {share:.1%} in a sample; the formula gives {1 - (1 - 1 / n_rows) ** n_rows:.1%}")
print(f"Error: {1 - forest.oob_score_:.1%} out of bag, {1 - forest.score(X[1000:], y[1000:]):.1%} on new rows")

left, middle, right = panels(1, 3, 2.9)
n = np.geomspace(4, 1200)
left.plot(n, 1 - (1 - 1 / n) ** n, color=GREY, label="1 − (1 − 1/n)ⁿ")
left.plot(list(forests), shares, "o", label="mean of 300 samples")
left.set(xscale="log", xlabel="Rows, n", ylabel="Rows in a sample", ylim=(0.6, 0.72))
left.yaxis.set_major_formatter("{x:.0%}")
left.legend(frameon=False)
middle.bar(range(6), np.bincount(draws)[:6] / len(draws), label="measured")
middle.plot(range(6), poisson.pmf(range(6), 1), "k_", markersize=18, label="Poisson(1)")
middle.set(xlabel="Times that a row is drawn", ylabel="Share of rows", xticks=range(6))
middle.yaxis.set_major_formatter("{x:.0%}")
middle.legend(frameon=False)
soop.plot.oob_curve({"out of bag": forest}, ax=right)
soop.plot.learning_curve(forest, X[1000:], y[1000:], label="new rows", ax=right)
save("bootstrap")
