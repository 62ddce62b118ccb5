"""What every Distribution must satisfy, whatever is behind it."""

import numpy as np
import pytest

from foretell.distributions.predictive import Predictive

LEVELS = np.array([0.001, 0.025, 0.2, 0.5, 0.8, 0.975, 0.999])


def check_contract(distribution, tolerance=1e-7, draws=4000, moments=True):
    """Check that the members of `distribution` agree with each other, to `tolerance` in probability.

    Pass `moments=False` where the tails are too heavy for the mean and variance to be found by quadrature.
    """
    levels = LEVELS.reshape(-1, *(1,) * len(distribution.shape))
    points = distribution.ppf(levels)
    assert points.shape == (len(LEVELS), *distribution.shape)
    _check_tails(distribution, points, tolerance)
    _check_quantiles(distribution, levels, points, tolerance)
    sample = distribution.rvs(draws, rng=1)
    _check_draws(distribution, sample, points, tolerance)
    for row in distribution if distribution.shape else [distribution]:
        _check_density(row, tolerance, moments)
    if distribution.shape:
        _check_rows(distribution, points, tolerance)
    if isinstance(distribution, Predictive) and moments:
        _check_dependence(distribution, sample, tolerance)


def _check_tails(law, points, tolerance):
    cdf, sf = law.cdf(points), law.sf(points)
    assert ((cdf >= 0) & (cdf <= 1)).all()
    assert (np.diff(cdf, axis=0) >= 0).all()
    np.testing.assert_allclose(cdf + sf, 1, atol=tolerance, rtol=0)
    np.testing.assert_allclose(np.exp(law.logcdf(points)), cdf, atol=tolerance, rtol=0)
    np.testing.assert_allclose(np.exp(law.logsf(points)), sf, atol=tolerance, rtol=0)
    low, high = law.support()
    assert np.all(law.cdf(low - 1) == 0)
    assert np.all(law.sf(high) == 0)
    assert np.isnan([law.cdf(np.nan), law.ppf(np.nan)]).all()


def _check_quantiles(law, levels, points, tolerance):
    if law.discrete:
        assert (points == np.floor(points)).all()
        assert (law.cdf(points) >= levels - 1e-10).all()
        assert (law.cdf(points - 1) < levels).all()
        np.testing.assert_array_equal(law.cdf(points + 0.5), law.cdf(points))
        assert (law.sf(law.isf(levels)) <= levels + 1e-10).all()
        assert (law.sf(law.isf(levels) - 1) > levels).all()
    else:
        np.testing.assert_allclose(law.cdf(points) - levels, 0, atol=tolerance)
        np.testing.assert_allclose(law.sf(law.isf(levels)) - levels, 0, atol=tolerance)
    lower, upper = law.interval(0.95)
    np.testing.assert_allclose(law.cdf(np.array([lower, upper])), law.cdf(points[[1, 5]]), atol=2 * tolerance, rtol=0)
    start, end = law.hdi(0.95)
    assert np.all(end - start <= (upper - lower) * (1 + 100 * tolerance))
    assert np.all(law.cdf(end) - law.cdf(start - law.discrete) >= 0.95 - 2 * tolerance)


def _check_draws(law, sample, points, tolerance):
    assert sample.shape[1:] == law.shape
    np.testing.assert_array_equal(law.rvs(3, rng=2), law.rvs(3, rng=2))
    low, high = law.support()
    assert ((sample >= low) & (sample <= high)).all()
    cdf = law.cdf(points)
    error = np.abs((sample[:, None] <= points).mean(axis=0) - cdf)
    assert (error <= 4.5 * np.sqrt(cdf * (1 - cdf) / len(sample)) + 3 / len(sample) + tolerance).all()


def _masses(law):
    """Return points and their probabilities from the density alone: every count, or Gauss-Legendre nodes."""
    tails = np.r_[10.0 ** np.arange(-13, -1.2, 0.5), 0.1, 0.2, 0.3, 0.4]
    knots = np.r_[law.ppf(tails), law.median(), law.isf(tails[::-1])]
    if law.discrete and knots[-1] - knots[0] < 50_000:
        points = np.arange(knots[0], knots[-1] + 1)
        return points, law.pmf(points)
    if law.discrete:
        return _masses_of_many_counts(law, knots)
    points, weights = _gauss_legendre(knots)
    return points, weights * np.where(weights > 0, law.pdf(points), 0)


def _masses_of_many_counts(law, knots):
    """Take the counts at each end one by one, since mass may pile up there, and integrate between them."""
    ends = np.r_[knots[0] + np.arange(2001), knots[-1] - np.arange(2001)]
    start, stop = ends[2000], ends[-1]
    doubling = 2000 * 2.0 ** np.arange(50)
    points, weights = _gauss_legendre(
        np.unique(np.r_[knots, knots[0] + doubling, knots[-1] - doubling].clip(start, stop))
    )
    below, share = np.floor(points), points % 1
    between = weights * ((1 - share) * law.pmf(below) + share * law.pmf(below + 1))
    # The integral of the broken line through the counts holds half of the first and half of the last.
    return np.r_[ends, points], np.r_[np.where(np.isin(ends, (start, stop)), 0.5, 1) * law.pmf(ends), between]


def _gauss_legendre(knots):
    nodes, weights = np.polynomial.legendre.leggauss(16)
    half = np.diff(knots)[:, None] / 2
    return (knots[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()


def _check_density(law, tolerance, moments):
    assert isinstance(law.cdf(1.0), float)
    points, masses = _masses(law)
    assert (masses >= 0).all()
    assert masses.sum() == pytest.approx(1, abs=10 * tolerance)
    middle = law.median()
    if law.discrete:
        assert law.pmf(middle) == pytest.approx(law.cdf(middle) - law.cdf(middle - 1), abs=tolerance)
    else:
        assert masses[points <= middle].sum() == pytest.approx(0.5, abs=10 * tolerance)
    density = law.pmf if law.discrete else law.pdf
    assert density(law.mode()) >= density(law.ppf(LEVELS)).max() * (1 - 100 * tolerance)
    if moments:
        assert masses @ (points - law.mean()) == pytest.approx(0, abs=100 * tolerance * law.std())
        assert masses @ (points - law.mean()) ** 2 == pytest.approx(law.var(), rel=1000 * tolerance)


def _check_rows(law, points, tolerance):
    backwards = law[::-1]
    assert len(backwards) == len(law)
    np.testing.assert_allclose(backwards.cdf(points[:, ::-1])[:, ::-1], law.cdf(points), atol=1e-12, rtol=0)
    np.testing.assert_allclose(law[-1].cdf(points[:, -1]), law.cdf(points)[:, -1], atol=1e-12, rtol=0)
    np.testing.assert_allclose(law[-1].ppf(LEVELS), points[:, -1], rtol=tolerance, atol=1e-12)


def _check_dependence(law, sample, tolerance):
    parts = law.variance_parts()
    np.testing.assert_allclose(parts.parameter + parts.noise, law.var(), rtol=1000 * tolerance)
    if not law.shape:
        return
    cov, total = law.cov(), law.total()
    np.testing.assert_allclose(np.diag(cov), law.var(), rtol=1000 * tolerance)
    assert total.shape == ()
    assert total.mean() == pytest.approx(law.mean().sum(), rel=100 * tolerance, abs=100 * tolerance * total.std())
    assert total.var() == pytest.approx(cov.sum(), rel=1000 * tolerance, abs=1e-12)
    points = total.ppf(LEVELS)
    error = np.abs((sample.sum(axis=1)[:, None] <= points).mean(axis=0) - total.cdf(points))
    assert error.max() <= 2.25 / np.sqrt(len(sample)) + 10 * tolerance
