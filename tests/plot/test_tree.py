import itertools
import re
import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.patches import FancyBboxPatch
from sklearn.linear_model import LogisticRegression

import soop


def texts_of(ax):
    return [text.get_text() for text in ax.texts]


def test_a_stump_reads_as_it_should():
    X, y = pd.DataFrame({"$ or $": ["a"] * 3 + ["b"] * 4 + [None]}), ["no"] * 3 + ["yes"] * 5
    assert texts_of(soop.plot.tree(soop.DecisionTreeClassifier().fit(X, y))) == [
        *("all rows", "8 rows", "yes: 62%,  no: 38%"),
        *(r"\$ or \$ = a", "3 rows", "no: 100%"),
        *(r"\$ or \$ = b or missing", "5 rows", "yes: 100%"),
    ]


@pytest.mark.parametrize(("size", "dpi"), [(None, 72), (None, 150), ((6, 3), 80), ((14, 9), 100)])
def test_cards_hold_their_text_and_never_touch(messy, size, dpi):
    X, y = messy
    X = X.rename(columns={"size": "WWW a long name " * 5}).replace("東京", "Tokyo" * 12)
    model = soop.ExtraTreesClassifier(2, min_samples_leaf=1, random_state=0).fit(X, y)
    ax = soop.plot.tree(model, -1, 4, ax=size and pyplot.subplots(figsize=size)[1])
    ax.figure.set_dpi(dpi)
    ax.figure.canvas.draw()
    cards = [patch.get_window_extent() for patch in ax.patches if isinstance(patch, FancyBboxPatch)]
    assert len(cards) > 12
    assert not any(one.overlaps(other) for one, other in itertools.combinations(cards, 2))
    for inner, outers in [(text.get_window_extent(), cards) for text in ax.texts] + [(c, [ax.bbox]) for c in cards]:
        assert any(outer.contains(*inner.min) and outer.contains(*inner.max) for outer in outers)


def test_a_boosted_tree_shows_its_steps(messy):
    X, y = messy[0].drop(columns="city"), np.array(["a", "b", "c"])[messy[1]]
    model = soop.GradientBoostingClassifier(n_estimators=2, max_leaf_nodes=4, min_samples_leaf=5).fit(X, y)
    ax = soop.plot.tree(model, 4)
    first, second = model.staged_decision_function(X)
    shown = [float(match[1]) for text in texts_of(ax) if (match := re.fullmatch(r"adds (\S+)", text))]
    np.testing.assert_allclose(sorted(shown), np.unique((second - first)[:, 1].round(9)), rtol=1e-3)
    assert ax.get_title("left").endswith("score of b")


def test_adaboosts_trees_show_votes(moons):
    model = soop.AdaBoostClassifier(n_estimators=3).fit(*moons)
    for index, member in enumerate(model.estimators_):
        votes = [f"votes {label}" for label in member.predict([[-9, -9], [9, 9]])]
        assert [text for text in texts_of(soop.plot.tree(model, index)) if "votes" in text] == votes


def test_cut_off_branches_count_their_leaves_and_keep_their_digits(moons):
    X, y = moons
    model = soop.DecisionTreeRegressor().fit(X, 1e6 + y)
    expected = [f"150 rows in {model.get_n_leaves()} leaves", "predicts 1,000,000.5 on average"]
    assert texts_of(soop.plot.tree(model, max_depth=0))[1:] == expected


def test_rare_letters_find_an_installed_font():
    X = pd.DataFrame({"\N{CIRCLED LATIN CAPITAL LETTER A}": [0, 1]})  # in matplotlib's STIX, but not in DejaVu Sans
    before = dict(matplotlib.rcParams)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        soop.plot.tree(soop.DecisionTreeClassifier().fit(X, [0, 1])).figure.canvas.draw()
    assert dict(matplotlib.rcParams) == before


def test_errors_name_the_remedy(moons):
    model = soop.DecisionTreeRegressor().fit(moons[0], np.arange(150))
    with pytest.raises(ValueError, match="index must be an int from -1 to 0"):
        soop.plot.tree(model, 1)
    with pytest.raises(ValueError, match="max_depth must be"):
        soop.plot.tree(model, max_depth=-1)
    with pytest.raises(ValueError, match="150 leaves, too many"):
        soop.plot.tree(model, max_depth=None)
    with pytest.raises(TypeError, match="not made of soop's own trees"):
        soop.plot.tree(soop.BaggingClassifier(LogisticRegression(), 2).fit(*moons))
