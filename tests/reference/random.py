"""SplitMix64 in Python's own integers."""

import numpy as np

_MASK = 2**64 - 1


def mix(key, position):
    bits = (key + (position + 1) * 0x9E3779B97F4A7C15) & _MASK
    bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
    bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & _MASK
    return bits ^ (bits >> 31)


def uniforms(key, size):
    return np.array([(mix(key, position) >> 11) / 2**53 for position in range(size)])
