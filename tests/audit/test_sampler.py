import numpy as np
from scipy import stats

from fopu._core.evidence.sampler import sample


def test_draws_match_a_posterior_found_by_quadrature():
    def log_likelihood(points):
        """Only a sum is observed, which leaves a long ridge."""
        return -0.5 * ((points[..., 0] + points[..., 1] - 3) / 0.1) ** 2

    axis = np.linspace(-15, 15, 1201)
    grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    prior = stats.t(4).pdf(axis)
    mass = (np.exp(log_likelihood(grid)) * np.outer(prior, prior)).sum(1)
    levels = [0.025, 0.25, 0.5, 0.75, 0.975]
    exact = np.interp(levels, np.cumsum(mass) / mass.sum(), axis)

    draws = sample(log_likelihood, 6, np.random.default_rng(0))
    np.testing.assert_allclose(np.quantile(draws[:, 0], levels), exact, atol=0.3)
    np.testing.assert_allclose(np.quantile(draws[:, 5], levels), stats.t(4).ppf(levels), atol=0.5)
