"""Random numbers that depend only on a key and a position, never on a thread or on earlier draws."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._runtime.compiler import inline, kernel


class Stream(IntEnum):
    """What a stream is for. Keys for different purposes are unrelated."""

    BIN_SAMPLE = 1
    VALIDATION = 2
    ROWS = 3
    FEATURES = 4
    LEVELS = 5
    COLUMNS = 6
    CUTS = 7
    RESIDUAL_SAMPLE = 8
    PILOT = 9
    CALIBRATION = 10
    TIES = 11


@inline
def mix(key: int, position: int) -> int:
    """64 random bits, which also serve as the key of another stream. This is the SplitMix64 generator."""
    bits = np.uint64(key) + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@inline
def scramble(lanes: Any) -> Any:
    """32 random bits for each int32 lane. This is the finaliser of MurmurHash3."""
    lanes = (lanes ^ (lanes >> 16)) * 0x85EBCA6B
    lanes = (lanes ^ (lanes >> 13)) * 0xC2B2AE35
    return lanes ^ (lanes >> 16)


@inline
def stream_key(seed: int, stream: Stream, tree: int) -> int:
    return mix(mix(seed, stream.value), tree)


@inline
def uniform(key: int, position: int) -> float:
    """A number in [0, 1)."""
    return ((mix(key, position) >> 11) & ((1 << 53) - 1)) * 2.0**-53


@inline
def below(key: int, position: int, bound: int) -> int:
    """An integer in [0, bound)."""
    return int(uniform(key, position) * bound)


@kernel
def _fill_uniform(seed: int, stream: int, tree: int, out: NDArray[np.float64]) -> None:
    key = mix(mix(seed, stream), tree)
    for position in range(len(out)):
        out[position] = uniform(key, position)


def uniforms(seed: int, stream: Stream, size: int, tree: int = 0) -> NDArray[np.float64]:
    """One number in [0, 1) for each position below `size`."""
    out = np.empty(size)
    _fill_uniform(seed, stream.value, tree, out)
    return out
