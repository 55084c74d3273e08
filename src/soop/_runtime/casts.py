"""Casts for compiled code. To a type checker their results are plain ints, as the annotations there say."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

int32 = cast(Callable[[Any], int], np.int32)
int64 = cast(Callable[[Any], int], np.int64)
