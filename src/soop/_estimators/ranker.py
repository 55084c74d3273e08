"""Learning to rank."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

from sklearn.utils.metadata_routing import UNUSED

from soop._data.targets import read_numbers, read_weights
from soop._estimators.base import Floats, flatten_lone
from soop._estimators.boosting import AUTOMATIC, GradientBoosting
from soop._estimators.boosting_fit import Validation
from soop._estimators.parameters import AUTO, BOOLEAN, PARAMETERS, Parameter, check_argument, with_parameters
from soop._estimators.ranker_fit import RankerFit, read_queries
from soop._fit.training_set import pick, weighted_rows
from soop._loss.losses import Outcomes
from soop._loss.ranking import Queries, check_relevance


@with_parameters(
    early_stopping=Parameter(
        "Whether to stop when validation queries show no progress. 'auto' does if there is `n_iter_no_change` or "
        "X_val, or if `n_estimators` is 'auto'.",
        BOOLEAN,
        AUTO,
    ),
    n_iter_no_change=Parameter(
        "Stop after this many rounds without progress on validation queries, and keep the best round. None means 60, "
        "or 5 / `learning_rate` if `n_estimators` is 'auto'.",
        *PARAMETERS["n_iter_no_change"].forms,
    ),
    subsample=Parameter("The chance of each query to take part in each round.", *PARAMETERS["subsample"].forms),
    **AUTOMATIC,
)
class GradientBoostingRanker(GradientBoosting):
    """LambdaMART: a sum of small trees, whose scores put the most relevant rows of each query first."""

    ndcg_at: int
    loss, scoring = "ndcg", None  # fixed, so not parameters
    __metadata_request__fit: ClassVar = {"qid": True, "groups": UNUSED}
    __metadata_request__score: ClassVar = {"qid": True}

    def __init__(
        self,
        *,
        ndcg_at: int = 10,
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        subsample: float = 1.0,
        splitter: str = "auto",
        max_features: float | str | None = "auto",
        max_depth: int | None = None,
        max_leaf_nodes: int | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        min_samples_split: float = 2,
        min_child_weight: float = 0.0,
        min_split_gain: float = 0.0,
        l1_regularization: float = 0.0,
        l2_regularization: float | str = "auto",
        max_bins: int | str = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        early_stopping: bool | str = "auto",
        n_iter_no_change: int | None = None,
        validation_fraction: float | str = "auto",
        tol: float | str = "auto",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_arguments(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.positive_only = True
        return tags

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        qid: Any = None,
        init_score: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        qid_val: Any = None,
        sample_weight_val: Any = None,
        init_score_val: Any = None,
        callbacks: Any = None,
    ) -> Self:
        """Boost on a table, each row's relevance from 0 up, and in `qid` the id of its query, in any order of rows.

        Given `X_val`, `y_val` and `qid_val`, it stops early by the NDCG of those queries, which it never trains on.
        `callbacks` are as for the other boosters, with the negated NDCG as the loss.
        """
        given = self._read_given(X, y, sample_weight)
        given = given._replace(groups=read_queries(qid, "qid", given.source.n_rows))
        fit = RankerFit(self, given, init_score, Validation(X_val, y_val, sample_weight_val, init_score_val), qid_val)
        return self._boost(fit, callbacks, X, y, sample_weight=sample_weight, qid=qid)

    def predict(self, X: Any, init_score: Any = None) -> Floats:
        """Each row's score. Within a query, higher scores come first; between queries they mean nothing."""
        return flatten_lone(self._scores(X, init_score, linked=False))

    def staged_predict(self, X: Any, init_score: Any = None) -> Iterator[Floats]:
        """`predict` after each round."""
        return map(flatten_lone, self._staged_predictions(X, init_score))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, qid: Any = None, init_score: Any = None) -> float:
        """The mean over the queries of the NDCG of their first `ndcg_at` rows. 1 is a perfect order."""
        check_argument("ndcg_at", self.ndcg_at, *PARAMETERS["ndcg_at"].forms)
        scores = self.predict(X, init_score)
        relevance, queries = read_numbers(y, "y", len(scores)), read_queries(qid, "qid", len(scores))
        weights = read_weights(sample_weight, "sample_weight", len(scores))
        rows = weighted_rows(len(scores), weights)
        check_relevance(relevance[rows], "y")
        outcomes = Outcomes(relevance[rows], pick(weights, rows), None, queries[rows])
        return Queries(outcomes, int(self.ndcg_at)).mean_ndcg(scores[rows], self.n_jobs)


def refuse_ranker(model: Any, what: str, remedy: str = "In Python, use its score(X, y, qid=...).") -> None:
    if isinstance(model, GradientBoostingRanker):
        raise ValueError(f"A ranker has no {what}, because its scores only order the rows of a query. {remedy}")
