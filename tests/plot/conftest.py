import matplotlib
import pytest
from matplotlib import pyplot
from sklearn.datasets import make_moons

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def moons():
    return make_moons(150, noise=0.3, random_state=0)
