"""Links keep small probabilities and survive extreme scores."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from soop._model.links import LINKS


def test_logistic():
    scores, out = np.array([[-1e9], [-600], [-40], [0], [0.3], [40], [600], [1e9]]), np.empty((8, 2))
    LINKS["logistic"](scores, out)
    assert_allclose(out, np.hstack([expit(-scores), expit(scores)]), rtol=1e-13, atol=1e-300)


def test_softmax():
    scores, out = np.random.default_rng(0).normal(size=(4, 5)) * [[0], [1], [100], [1e9]], np.empty((4, 5))
    LINKS["softmax"](scores, out)
    assert_allclose(out, softmax(scores, axis=1), rtol=1e-13)
