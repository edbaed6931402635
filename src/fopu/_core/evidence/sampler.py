"""Sequential Monte Carlo: draws from a posterior of a dozen parameters, in NumPy alone.

A crowd of particles starts at the prior and meets the likelihood a little at a time. Unlike a
Gaussian approximation it keeps the long ridges that reports leave open, and those ridges are
most of an honest interval.
"""

from collections.abc import Callable

import numpy as np

from fopu._base.arrays import Floats

DRAWS = 2000
_PARTICLES = 500
_MOVES = 5  # after each reweighting, and between two sets of draws
_TAILS = 4  # degrees of freedom of the priors: heavy tails let strong evidence overrule them
_PROPOSAL_TAILS = 8

LogLikelihood = Callable[[Floats], Floats]


def sample(log_likelihood: LogLikelihood, dimensions: int, rng: np.random.Generator) -> Floats:
    """Draw (DRAWS, dimensions) parameters whose priors are independent standard Student t."""
    crowd = _Crowd(log_likelihood, rng.standard_t(_TAILS, (_PARTICLES, dimensions)), rng)
    while crowd.heat < 1:
        crowd.warm()
        crowd.move()
    draws = []
    for _ in range(DRAWS // _PARTICLES):
        crowd.move()
        draws.append(crowd.points.copy())
    return np.concatenate(draws)


class _Crowd:
    """Particles that follow prior * likelihood ** heat."""

    def __init__(self, likelihood: LogLikelihood, points: Floats, rng: np.random.Generator) -> None:
        self.likelihood, self.points, self.rng = likelihood, points, rng
        self.fits = likelihood(points)
        self.heat = 0.0
        self.stride = 0.7

    def warm(self) -> None:
        """Raise the heat as far as keeps half of the particles useful, and resample them."""
        step = 1 - self.heat
        while True:
            weights = np.exp(step * (self.fits - self.fits.max()))
            if weights.sum() ** 2 >= (weights**2).sum() * len(weights) / 2:
                break
            step *= 0.75
        self.heat = 1.0 if step == 1 - self.heat else self.heat + step
        marks = (self.rng.random() + np.arange(len(weights))) / len(weights)
        kept = np.searchsorted(np.cumsum(weights)[:-1] / weights.sum(), marks)
        self.points, self.fits = self.points[kept], self.fits[kept]

    def move(self) -> None:
        """Metropolis steps that leave a Student t fitted to the crowd unchanged (t-pCN)."""
        count, dimensions = self.points.shape
        centre = self.points.mean(0)
        root = np.linalg.cholesky(np.cov(self.points.T) + 1e-9 * np.eye(dimensions))
        white = (self.points - centre) @ np.linalg.inv(root).T
        shape = (dimensions + _PROPOSAL_TAILS) / 2

        def spread(white: Floats) -> Floats:
            return np.asarray(_PROPOSAL_TAILS + np.einsum("ij,ij->i", white, white))

        def excess(points: Floats, white: Floats, fits: Floats) -> Floats:
            prior = -(_TAILS + 1) / 2 * np.log((1 + points**2 / _TAILS).prod(1))
            return np.asarray(prior + self.heat * fits + shape * np.log(spread(white)))

        current = excess(self.points, white, self.fits)
        for _ in range(_MOVES):
            scale = self.stride * np.sqrt(spread(white) / (2 * self.rng.gamma(shape, size=count)))
            noise = scale[:, None] * self.rng.standard_normal(white.shape)
            tried = np.sqrt(1 - self.stride**2) * white + noise
            points = centre + tried @ root.T
            fits = self.likelihood(points)
            proposed = excess(points, tried, fits)
            taken = proposed - current > -self.rng.exponential(size=count)
            white[taken], self.points[taken] = tried[taken], points[taken]
            self.fits[taken], current[taken] = fits[taken], proposed[taken]
            self.stride = float(np.clip(self.stride * np.exp(taken.mean() - 0.3), 0.02, 0.99))
