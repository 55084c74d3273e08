"""What all the functions and results have in common."""

import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import soop
from soop import inspection, plot

RARE = "\N{CIRCLED LATIN CAPITAL LETTER A}"  # in matplotlib's STIX, but not in DejaVu Sans


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=[RARE, "b"])
    return X, (2 * X[RARE] + X["b"] + rng.normal(size=200) / 4).to_numpy()


def forest(X, y, weights=None):
    return soop.RandomForestRegressor(8, random_state=0).fit(X, y, weights)


@pytest.mark.parametrize(
    "draw",
    [
        lambda model, X, y: inspection.oob_importance(model, X, y).plot(),
        lambda model, X, y: inspection.shap_values(model, X).plot(),
        lambda model, X, y: inspection.shap_values(model, X).plot(row=0),
        lambda model, X, y: inspection.partial_dependence(model, X, [0, 1], n_points=9, max_rows=2).plot(),
        lambda model, X, y: inspection.diversity(
            soop.VotingClassifier([(RARE, model), ("b", model)]).fit(X, y), X, y
        ).plot_disagreement(),
        lambda model, X, y: plot.oob_curve({RARE: model}),
        lambda model, X, y: plot.decision_boundary(model, X, y, 1)[0],
    ],
)
def test_rare_letters_find_an_installed_font_in_every_chart(draw):
    X, y = table()
    y = np.where(y > 0, RARE, "low")
    pyplot.switch_backend("Agg")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        draw(soop.RandomForestClassifier(3, random_state=0).fit(X, y), X, y).figure.canvas.draw()
    pyplot.close("all")


def test_wide_letters_and_large_numbers_print_in_line():
    found = inspection.Importance(["도시이름", "two\nlines"], np.array([[123456.7], [0.5]]), "rise", "here")
    assert repr(found).splitlines()[1:] == [
        "column       mean  std  scaled",
        "도시이름   123457    0       0",
        "two lines     0.5    0       0",
    ]
    with pytest.raises(TypeError, match="ax must be one matplotlib Axes"):
        found.plot(10)


@pytest.mark.parametrize("unit", [2.0**-450, 2.0**450])
def test_ratios_do_not_depend_on_the_unit_of_the_target(unit):
    def ratios(X, y):
        model = forest(X, y)
        found = inspection.diversity(model, X, y)
        return [found.strength, found.correlation, *inspection.oob_importance(model, X, y).importances_scaled]

    X, y = table()
    np.testing.assert_allclose(ratios(X, y * unit), ratios(X, y))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_targets_whose_squares_a_float_cannot_hold_are_refused(unit):
    X, y = table()
    model = forest(X, y * unit)
    functions = inspection.oob_importance, inspection.permutation_importance, inspection.bias_variance
    for function in (*functions, inspection.diversity, plot.learning_curve):
        with pytest.raises(ValueError, match="Rescale the target"):
            function(model, X, y * unit)


def test_weightless_rows_do_not_inflate_strength():
    (X, y), weights = table(), np.arange(200) % 2
    wild = np.where(weights, y, 1e6)
    found = inspection.diversity(forest(X, wild, weights), X, wild)
    assert found.strength == pytest.approx(inspection.diversity(forest(X[1::2], y[1::2]), X[1::2], y[1::2]).strength)


def test_an_integer_label_is_not_taken_for_another_columns_position():
    X, y = table()
    X.columns = [1, 0]
    model = forest(X, y)
    with pytest.raises(ValueError, match="label of one column and the position of another"):
        inspection.partial_dependence(model, X, 1)
    with pytest.raises(ValueError, match="label of one column and the position of another"):
        inspection.oob_importance(model, X, y, groups=[[1]])
    assert np.isin(inspection.partial_dependence(model, X, "1").grid_values[0], X[1]).all()


def test_a_row_of_integers_is_not_taken_for_positions():
    X, y = table()
    X = X.abs().astype(int)
    with pytest.raises(ValueError, match=r"X.iloc\[\[i\]\]"):
        inspection.proximity(forest(X, y), X, X.iloc[0])


def test_structured_arrays_are_shuffled_like_frames():
    X, y = table()
    records, model = X.to_records(index=False), soop.AdaBoostRegressor(n_estimators=4).fit(X, y)
    found, expected = (inspection.permutation_importance(model, each, y).importances for each in (records, X))
    assert expected.any()
    np.testing.assert_array_equal(found, expected)
