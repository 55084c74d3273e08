"""How often two voters differ."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._model.model import Floats
from soop._runtime.casts import int32
from soop._runtime.compiler import kernel


@kernel
def _count_differences(votes: NDArray[np.float32], counts: Floats) -> None:
    for one in range(len(votes)):
        for other in range(one):
            ours, theirs, count = votes[one], votes[other], int32(0)
            for row in range(len(ours)):
                count = int32(count + ((ours[row] < theirs[row]) | (ours[row] > theirs[row])))
            counts[one, other] = counts[other, one] = count


def count_differences(votes: NDArray[Any]) -> Floats:
    """For each pair of voters, the rows on which they differ. `votes` is (rows, voters), and NaN abstains."""
    counts = np.zeros((votes.shape[1], votes.shape[1]))
    _count_differences(np.ascontiguousarray(votes.T, np.float32), counts)
    return counts
