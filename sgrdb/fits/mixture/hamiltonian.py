"""Hamiltonian Monte Carlo (Neal 2011) on an energy that comes with its gradient.

The plane's likelihood is a numba kernel, which NumPyro cannot call without costing several times as much. The chains
run in coordinates whitened at the mode, where a trajectory of a fixed mean length serves as well as NUTS.
"""

from collections.abc import Callable

import numpy as np

from sgrdb.common.threads import in_parallel
from sgrdb.fits.convergence import MAX_ROUNDS, Draws, Posterior, diagnose
from sgrdb.fits.result import CHAINS
from sgrdb.fits.whitening import Energy, whitening

_ACCEPTANCE, _MAX_STEPS = 0.85, 40
_LENGTHS = (1.0, 3.0)  # of a trajectory; a quarter of a period is pi / 2
# An R-hat that shows chains in different modes, which more rounds would not reconcile: at first, and after two rounds.
_APART = (1.5, 1.2)
_DIVERGENT = 1000  # an error in energy, as in NumPyro


def sample(
    energy: Energy, mode: np.ndarray, derive: Callable[[np.ndarray], Draws], seed: int, warmup: int, samples: int
) -> Posterior:
    """`derive` makes parameters of (chain, draw, dimension) points. Chains go on in rounds until they converge."""
    root = whitening(energy, mode)
    rngs = np.random.default_rng(seed).spawn(CHAINS)
    chains = [_Chain(energy, mode + root @ rng.standard_normal(len(mode)), rng) for rng in rngs]

    def run(count: int, stretch: float = 1, adapt: bool = False) -> tuple[np.ndarray, int]:
        drawn, counts = zip(*in_parallel(lambda chain: chain.run(root, count, stretch, adapt), chains), strict=True)
        return np.array(drawn), sum(counts)

    for count in np.diff(np.rint(warmup * np.array([0, 0.4, 0.75, 1])).astype(int)):
        drawn = run(count, adapt=True)[0]
        root = root if count < 0.3 * warmup else _widened(root, drawn)
    points, divergences = np.empty((CHAINS, 0, len(mode))), 0
    for done in range(MAX_ROUNDS):
        drawn, count = run(samples, 1 + done / 2)  # a width that the stars only bound from above has a long, flat tail
        points, divergences = np.hstack([points, drawn]), divergences + count
        draws = derive(points)
        diagnostics = diagnose(draws, "means", divergences)
        if diagnostics["status"] == "ok" or (diagnostics["r_hat"] or 0) > _APART[done >= 2]:
            break
        root = _widened(root, points)
        run(warmup // 4, adapt=True)
    return Posterior(draws, points.reshape(-1, len(mode)), diagnostics)


def _widened(root: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Along the axes where the draws spread further than the whitening has it, and than so few could by chance."""
    white = np.linalg.solve(root, drawn.reshape(-1, len(root)).T)
    if white.shape[1] < 2:
        return root
    variances, axes = np.linalg.eigh(np.cov(white))
    by_chance = (1 + np.sqrt(2 * len(root) / white.shape[1])) ** 2  # Marchenko & Pastur, for half as many draws
    return root @ axes * np.sqrt(np.where(variances > by_chance, variances, 1))


class _Chain:
    def __init__(self, energy: Energy, point: np.ndarray, rng: np.random.Generator) -> None:
        self._energy, self._rng, self._step = energy, rng, 0.2
        self._point, (self._value, self._gradient) = point, energy(point)

    def run(self, root: np.ndarray, count: int, stretch: float, adapt: bool) -> tuple[np.ndarray, int]:
        """So many draws, and how many of them diverged. `stretch` lengthens the trajectories."""
        points, divergences = np.empty((count, len(root))), 0
        for k in range(count):
            error = self._advance(root, stretch)
            points[k], divergences = self._point, divergences + (error > _DIVERGENT)
            if adapt:
                self._step *= np.exp((np.exp(-max(error, 0)) - _ACCEPTANCE) * (k + 1) ** -0.5)
        return points, divergences

    def _advance(self, root: np.ndarray, stretch: float) -> float:
        """Move, or stay, and return the trajectory's error in energy."""
        rng, x = self._rng, self._point
        momentum, size = rng.standard_normal(len(x)), self._step * rng.uniform(0.6, 1.2)
        start, force = self._value + momentum @ momentum / 2, self._gradient @ root
        for _ in range(int(stretch * min(rng.uniform(*_LENGTHS) / self._step + 1, _MAX_STEPS))):
            momentum = momentum - size / 2 * force
            x = x + root @ (size * momentum)
            potential, gradient = self._energy(x)
            force = gradient @ root
            momentum = momentum - size / 2 * force
        error = float(potential + momentum @ momentum / 2 - start)
        if error < rng.exponential():
            self._point, self._value, self._gradient = x, potential, gradient
        return error if np.isfinite(error) else np.inf
