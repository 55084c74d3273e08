"""Where fitting a ranker differs from fitting the other boosters."""

from typing import Any

from soop._data.schema import Schema
from soop._data.targets import Codes, read_groups
from soop._estimators.boosting_fit import BoostingFit, Validation
from soop._estimators.state import Given
from soop._fit.boosting import Boosted
from soop._fit.recipe import FEWEST_QUERIES_TO_TUNE, Recipe, ranking_recipe
from soop._fit.stopping import Stopping
from soop._fit.training_set import TrainingSet
from soop._loss.ranking import count_useful_queries


def read_queries(qid: Any, argument: str, n_rows: int) -> Codes:
    queries = read_groups(qid, n_rows, argument)
    if queries is None:
        raise ValueError(
            f"A ranker orders the rows within each query, so it needs {argument}=, with the id of each row's query. "
            "In a search or a cross-validation, first call sklearn.set_config(enable_metadata_routing=True)."
        )
    return queries


class RankerFit(BoostingFit):
    def __init__(self, estimator: Any, given: Given, init_score: Any, extra: Validation, qid_val: Any) -> None:
        assert given.groups is not None
        if qid_val is not None and extra.X is None:
            raise ValueError("qid_val needs X_val and y_val.")
        self._qid_val = qid_val
        self._n_queries = count_useful_queries(given.targets[given.rows], given.groups[given.rows])
        super().__init__(estimator, given, init_score, extra)

    def _can_spare_rows(self) -> bool:
        return self._n_queries >= FEWEST_QUERIES_TO_TUNE

    def _overrule(self, recipe: Recipe) -> Recipe:
        return super()._overrule(ranking_recipe(recipe, self._n_queries) if self._tunes else recipe)

    def _stopping(self) -> Stopping | None:
        """NDCG rises in jumps, so it is given twice as long."""
        stopping = super()._stopping()
        if stopping is None or self._estimator.n_iter_no_change:
            return stopping
        return stopping._replace(patience=2 * stopping.patience)

    def _read_validation(self, schema: Schema) -> TrainingSet:
        rows = super()._read_validation(schema)
        return rows._replace(groups=read_queries(self._qid_val, "qid_val", rows.table.n_rows)[rows.rows])

    def _calibrate(self, boosted: Boosted) -> None:
        """A score estimates nothing that an interval could cover."""

    def _describe_curves(self, boosted: Boosted) -> dict[str, Any]:
        """Without the losses of the rows that `subsample` left out, which are not measured."""
        return {name: value for name, value in super()._describe_curves(boosted).items() if "oob" not in name}
