"""What boosting's "auto" settings are for a table of some shape."""

import math
from typing import NamedTuple

import numpy as np

FEWEST_ROWS_TO_TUNE = FEWEST_QUERIES_TO_TUNE = 20


class Settings(NamedTuple):
    """Named as the parameters that they stand in for."""

    learning_rate: float
    splitter: str
    max_leaf_nodes: int
    max_features: int
    min_samples_leaf: int
    l2_regularization: float
    max_bins: int


class Folds(NamedTuple):
    """With one fold, a fit without it finds the number of rounds, and a second fit takes all the rows."""

    n_folds: int
    n_raced: int  # of five, on which the candidates are compared
    share: float  # of the rows, in a lone fold


class Recipe(NamedTuple):
    candidates: tuple[Settings, ...]
    folds: Folds
    most_rounds: int


def plain_recipe(n_rows: int, n_columns: int) -> Recipe:
    """For a given number of rounds."""
    settings = Settings(0.1, "best", 31, n_columns, int(np.clip(n_rows // 20, 1, 20)), 0.0, 255)
    return Recipe((settings,), Folds(1, 1, 0.1), 100)


def tuned_recipe(n_rows: int, n_columns: int, n_outputs: int) -> Recipe:
    """For as many rounds as help. The less a round costs, the more of them and of the folds a table can afford."""
    n_cells = (n_rows + 1000) * n_columns * n_outputs  # searching the bins costs about as much as that many rows
    root = math.sqrt(n_columns)
    few = n_columns if n_columns <= 3 else round(min(max(2 * root, n_columns / 10), n_columns / 2))
    most = max(round(min(0.7 * n_columns, 6 * root)), few)
    if n_rows >= 100_000:
        return Recipe((Settings(0.15, "best", 95, most, 20, 1.0, 255),), Folds(1, 1, max(0.05, 20_000 / n_rows)), 1000)
    if n_rows >= 10_000 and n_cells > 4_000_000:
        rate, folds = 0.15, Folds(1, 1, 0.2)
    elif n_cells > 100_000:
        rate, folds = 0.1, Folds(6 if n_cells < 2_000_000 and n_rows < 10_000 else 4, 2 if n_rows >= 5000 else 4, 0.2)
    else:
        rate, folds = 0.05, Folds(8, 2 if n_rows >= 5000 else 5, 0.2)
    # On a short, wide table the time goes to the bins and not to the rows.
    n_bins = 63 if n_rows < 10_000 and n_columns * n_outputs > 100 else 255
    n_leaves = 31 if n_rows < 10_000 else 63
    candidates = (
        Settings(rate, "random", n_leaves // 4 + 1, most, 3, 0.5, n_bins),  # for noisy or nearly additive targets
        Settings(rate, "random", n_leaves, few if n_rows < 10_000 else most, 3, 1.0, n_bins),  # for smooth interactions
        Settings(
            rate, "best", n_leaves // 4 + 1 if n_rows < 10_000 else n_leaves, few, 3, 0.5, n_bins
        ),  # for sharp edges
    )
    return Recipe(candidates, folds, int(np.clip(30_000 // n_outputs, 500, 3000)))


def ranking_recipe(recipe: Recipe, n_queries: int) -> Recipe:
    """NDCG is as noisy as its queries are few, however many rows they have, so more are held out."""
    if recipe.folds.n_folds > 1:
        return recipe
    return recipe._replace(folds=Folds(4 if n_queries < 250 else 1, 2, float(np.clip(2000 / n_queries, 0.05, 0.2))))
