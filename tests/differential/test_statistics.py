import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, pearsonr, t

from leukodiff.differential.comparison.statistics import (
    bland_altman,
    concordance,
    inside_envelope,
    passing_bablok,
    students_t,
)

# Made-up counts with ties. The expected values are those of R: mcreg() of the package mcr 1.3.3.1, with
# method.reg="PaBa", method.ci="analytical" and slope.measure="tangent"; then t.test() and sd() of the differences.
X = np.array([62, 48.5, 71, 33, 55, 80.5, 12, 66, 59, 41.5, 25, 74, 55, 90])
Y = np.array([60.5, 51, 73, 30, 55, 78, 15.5, 69, 54, 44, 24, 76, 58.5, 93])


def test_passing_bablok_agrees_with_mcr():
    fit = passing_bablok(X, Y)
    assert (fit.slope.value, fit.slope.low, fit.slope.high) == pytest.approx((1, 0.92105263, 1.10526316))
    assert (fit.intercept.value, fit.intercept.low, fit.intercept.high) == pytest.approx((2, -5.63157895, 5.11184211))


def test_passing_bablok_shrugs_off_an_outlier():
    x = np.arange(20.0)
    fit = passing_bablok(x, np.where(x == 19, 0, 0.8 * x + 3))
    assert (fit.slope.value, fit.intercept.value) == pytest.approx((0.8, 3))


@given(st.permutations(range(len(X))))
def test_the_order_of_specimens_changes_nothing(order):
    assert passing_bablok(X[order], Y[order]) == passing_bablok(X, Y)


@pytest.mark.parametrize("y", [np.zeros(5), np.arange(5.0)])
def test_a_class_that_was_never_seen_has_no_line(y):
    assert (passing_bablok(np.zeros(5), y), concordance(np.zeros(5), y)) == (None, None)


@pytest.mark.parametrize("freedom", [2, 3, 13, 39, 4999])
def test_students_t_agrees_with_scipy(freedom):
    assert students_t(freedom) == pytest.approx(t.ppf(0.975, freedom), rel=1e-6)


def test_bland_altman_agrees_with_r():
    found = bland_altman(X, Y)
    assert (found.bias.value, found.bias.low, found.bias.high) == pytest.approx((0.6428571, -0.9642237, 2.249938))
    assert (found.lower_limit, found.upper_limit) == pytest.approx(0.6428571 + 1.96 * 2.783389 * np.array([-1, 1]))


def test_concordance_is_correlation_times_lins_accuracy():
    y = 0.7 * Y + 4
    scale, shift = X.std() / y.std(), (X.mean() - y.mean()) / np.sqrt(X.std() * y.std())
    assert concordance(X, y) == pytest.approx(pearsonr(X, y).statistic * 2 / (scale + 1 / scale + shift**2))


@given(st.integers(1, 99), st.integers(-60, 60))
def test_the_envelope_is_the_chi_square_test(manual, gap):
    ours = int(np.clip(4 * manual + gap, 0, 400))
    table = [[manual, 100 - manual], [ours, 400 - ours]]
    assert inside_envelope(manual, 100, ours / 4, 400) == (chi2_contingency(table, correction=False).pvalue >= 0.05)
