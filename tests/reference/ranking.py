"""LambdaMART's derivatives for one query, by swapping each pair of rows and working out the DCG again."""

import itertools

import numpy as np
from scipy.special import expit


def _dcg(gains, depth):
    return np.sum(gains[:depth] / np.log2(2 + np.arange(len(gains[:depth]))))


def lambdas(relevance, scores, depth):
    """Gradients and hessians. Of two rows with the same score, the earlier ranks higher."""
    order = np.argsort(-scores, kind="stable")
    gains, scores = 2.0 ** relevance[order] - 1, scores[order]
    ideal, now, found, total = _dcg(np.sort(gains)[::-1], depth), _dcg(gains, depth), np.zeros((2, len(order))), 0.0
    for better, worse in itertools.permutations(range(len(order)), 2):
        if gains[better] > gains[worse] and min(better, worse) < depth:
            swapped = gains.copy()
            swapped[[better, worse]] = gains[[worse, better]]
            weight, lead = abs(_dcg(swapped, depth) - now) / ideal, scores[better] - scores[worse]
            if np.ptp(scores):
                weight /= 0.01 + abs(lead)
            found[0, order[[better, worse]]] += weight * expit(-lead) * np.array([-1, 1])
            found[1, order[[better, worse]]] += weight * expit(-lead) * expit(lead)
            total += 2 * weight * expit(-lead)
    return found * np.log2(1 + total) / total if total else found
