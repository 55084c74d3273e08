"""scikit-learn's metadata routing, for ensembles that hand arguments of `fit` on to their members."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object, process_routing

from soop._data.passing import indexable, take

Routed = Mapping[str, Any]
"""Arguments of a member's `fit`."""


def is_routing() -> bool:
    return get_config()["enable_metadata_routing"]


def router_of(ensemble: Any, members: dict[str, Any], withheld: Collection[str] = ()) -> MetadataRouter:
    """Members are not asked about the `withheld` arguments, for which the ensemble has its own use."""
    router, own = MetadataRouter(owner=ensemble), get_routing_for_object(ensemble._get_metadata_request())
    for name, member in members.items():
        requests = get_routing_for_object(member)
        for argument in () if isinstance(requests, MetadataRouter) else withheld:
            if requests.fit.requests.get(argument, False) is None:
                requests.fit.add_request(param=argument, alias=False)
        router.add(**{name: requests}, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
    # What a member has asked for, the ensemble need not ask for again.
    for argument in router.consumes("fit", [name for name, alias in own.fit.requests.items() if alias is None]):
        own.fit.add_request(param=argument, alias=False)
    return router.add_self_request(own)


def is_requested(ensemble: Any, argument: str) -> bool:
    """By the ensemble itself."""
    return bool(ensemble._get_metadata_request().fit.requests.get(argument))


def route(ensemble: Any, names: Collection[str], arguments: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """For each of these members, the arguments that it has requested."""
    if arguments and not is_routing():
        raise ValueError(
            f"{type(ensemble).__name__}.fit got {sorted(arguments)}. Passing extra keyword arguments to members is "
            "only supported if enable_metadata_routing=True, which sklearn.set_config sets."
        )
    routed = process_routing(ensemble, "fit", **arguments)
    return {name: dict(routed.get(name, {"fit": {}})["fit"]) for name in names}


def on_rows(routed: Routed, n_rows: int, rows: NDArray[Any]) -> Routed:
    """Cut those arguments that have an item for each row of the table."""

    def is_by_row(name: str, value: Any) -> bool:
        size = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())[:1]
        return size == (n_rows,) and not name.endswith("_val")

    def cut(value: Any) -> Any:
        return (
            [value[row] for row in np.asarray(rows).tolist()]
            if isinstance(value, list | tuple)
            else take(indexable(value), rows)
        )

    return {name: cut(value) if is_by_row(name, value) else value for name, value in routed.items()}
