"""NumPyro's NUTS, in coordinates whitened at the posterior's mode, which shortens its trajectories.

In a large sample the trajectories follow a guide, which is a weighted choice of its stars. Each is then accepted or
not by all the stars, so the guide changes the speed and not the posterior. In the chains each star's term is in single
precision, and their sum in double, which leaves the log posterior of 100,000 stars good to about 0.001.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from sgrdb.common.code import code_digest
from sgrdb.common.threads import in_parallel
from sgrdb.fits.convergence import MAX_DIVERGENT, MAX_ROUNDS, Draws, Posterior, diagnose
from sgrdb.fits.executables import executable
from sgrdb.fits.result import CHAINS
from sgrdb.fits.traced import Model, Parameters, Stars, in_blocks
from sgrdb.fits.whitening import Energy, whitening

_GUIDE_STARS = 12  # times the square root of the sample's number
_SEARCH_STARS = 6000
_UNSETTLED = 1.2  # an R-hat that shows a round to have been warm-up
_MAX_UNDONE = 0.5  # of a chain's moves; more show that the guide needs more stars
_TRIALS, _SLACK = 150, 0.01
_POINTS = 100  # in one call


class Sampler:
    """`main` names the parameter of interest.

    With `stiff` the search for a mode is whitened too: the data pin some parameters far more tightly than others.
    With `delicate` there is no guide, and all is in double precision.
    """

    def __init__(
        self, model: Model, main: str, acceptance: float = 0.85, stiff: bool = False, delicate: bool = False
    ) -> None:
        self._model, self._main, self._acceptance, self._stiff, self._delicate = (
            model,
            main,
            acceptance,
            stiff,
            delicate,
        )

    def _compiled(self, method: Callable[..., Any], *like: Any, fixed: tuple[int, ...] = ()) -> Callable[..., Any]:
        key = self._model.key, code_digest(Model), method.__name__, fixed
        return executable(functools.partial(method, *fixed), key, *like)

    def sample(
        self,
        stars: Stars,
        starts: list[Parameters],
        seed: int,
        warmup: int,
        samples: int,
        relabel: Callable[[Draws], Draws] = dict,
    ) -> Posterior:
        """Sample around the best of the modes that the starts lead to. Chains go on in rounds until they converge."""
        rng, mode = np.random.default_rng(seed), self._mode(stars, starts)
        root = whitening(self.energy_of(stars, len(mode)), mode)
        guides = len(_rows(stars)) if self._delicate else int(_GUIDE_STARS * len(_rows(stars)) ** 0.5)
        problem: Parameters = {"mode": mode, "root": root, "acceptance": np.float64(self._acceptance)}
        problem |= self._guide(stars, guides, problem, rng)
        origins = rng.standard_normal((CHAINS, len(mode)))
        points, rounds, divergences, undone = list[np.ndarray](), list[Draws](), 0, 0.0
        diagnostics: dict[str, Any] = {}
        for seeds in rng.integers(2**31, size=(MAX_ROUNDS, CHAINS)):
            if undone > _MAX_UNDONE and 2 * guides < len(_rows(stars)):
                points, rounds, divergences, guides = [], [], 0, 4 * guides
                problem, origins = (
                    problem | self._guide(stars, guides, problem, rng),
                    rng.standard_normal(origins.shape),
                )
            elif divergences > MAX_DIVERGENT * CHAINS * samples * len(rounds):  # start afresh, with shorter steps
                points, rounds, divergences = [], [], 0
                problem["acceptance"] = 1 - (1 - problem["acceptance"]) / 3
            elif rounds and (diagnostics["r_hat"] or 0) > _UNSETTLED:
                points, rounds, divergences = [], [], 0
            chain = self._compiled(self._model.chain, seeds[0], mode, problem, fixed=(warmup, samples))
            runs = [functools.partial(chain, *each, problem) for each in zip(seeds, origins, strict=True)]
            white, counts, shares = map(np.array, zip(*in_parallel(lambda run: run(), runs), strict=True))
            divergences, undone = divergences + int(counts.sum()), shares.max()
            points.append(mode + white @ problem["root"].T)
            rounds.append(self._parameters(points[-1]))
            draws = relabel({name: np.concatenate([each[name] for each in rounds], axis=1) for name in rounds[0]})
            diagnostics = diagnose(draws, self._main, divergences)
            if diagnostics["status"] == "ok":
                break
            # The curvature at the mode was a poor guide, so the next round is whitened by the draws too.
            drawn = np.concatenate(points, axis=1).reshape(-1, len(mode))
            problem["root"] = root = np.linalg.cholesky(0.9 * np.cov(drawn.T) + 0.1 * root @ root.T)
            origins = np.linalg.solve(root, (points[-1][:, -1] - mode).T).T
        return Posterior(draws, np.concatenate(points, axis=1).reshape(-1, len(mode)), diagnostics)

    def _guide(self, stars: Stars, count: int, problem: dict[str, Any], rng: np.random.Generator) -> Parameters:
        """About so many stars, each as likely to be chosen as its likelihood varies over the posterior.

        Their weights are then moved as little as makes their sum the whole sample's at many trial points.
        """
        mode, size = problem["mode"], len(_rows(stars))
        blocks = in_blocks(stars, np.float64 if self._delicate else np.float32)
        if size <= 2 * count:
            return {"guide": blocks, "whole": (blocks[0], np.int64(0))}
        each = self._compiled(self._model.of_each_star, mode, blocks)
        trials, centre = mode + 1.3 * rng.standard_normal((_TRIALS, len(mode))) @ problem["root"].T, each(mode, blocks)

        def change(point: np.ndarray) -> np.ndarray:
            return np.nan_to_num(each(point, blocks)[:size] - centre[:size], posinf=0, neginf=0).astype(float)

        influence = np.linalg.norm(in_parallel(change, trials[:12]), axis=0)
        chances = np.minimum(count * (0.8 * influence / influence.sum() + 0.2 / size), 1)
        rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + rng.random()), prepend=0))
        found = np.array(in_parallel(lambda point: np.append((some := change(point))[rows], some.sum()), trials))
        weights, totals = 1 / chances[rows], found[:, -1]
        terms = found[:, :-1] * (freedom := np.sqrt(weights * (weights - 1)))
        misses = np.linalg.solve(terms @ terms.T + _SLACK * np.eye(_TRIALS), totals - found[:, :-1] @ weights)
        return {
            "guide": in_blocks(_some(stars, rows, weights + freedom * (misses @ terms)), np.float32),
            "whole": blocks,
        }

    def best(self, stars: Stars, starts: list[Parameters]) -> Parameters:
        """The best of the modes that the starts lead to."""
        return self._parameters(self._mode(stars, starts))

    def nearby_mode(self, stars: Stars, posterior: Posterior) -> Parameters:
        """The mode for stars that differ little from those behind a posterior, which shows the way to it."""
        origin, root = posterior.points.mean(axis=0), np.linalg.cholesky(np.cov(posterior.points.T))
        return self._parameters(_whitened_search(self.energy_of(stars, len(origin)), origin, root).x)

    def energy_of(self, stars: Stars, dimension: int) -> Energy:
        """Minus the logarithm of prior times likelihood, normalised, and its gradient, at an unconstrained point."""
        data = in_blocks(stars)
        energy = self._compiled(self._model.energy_and_gradient, np.zeros(dimension), data)
        return lambda point: energy(point, data)

    def _parameters(self, points: np.ndarray) -> Draws:
        """At points of any shape."""
        flat = points.reshape(-1, points.shape[-1])
        pieces = np.resize(flat, (-(-len(flat) // _POINTS), _POINTS, flat.shape[1]))
        found = list(map(self._compiled(self._model.of_many, pieces[0]), pieces))
        joined = {name: np.concatenate([each[name] for each in found])[: len(flat)] for name in found[0]}
        return {name: values.reshape(points.shape[:-1] + values.shape[1:]) for name, values in joined.items()}

    def _mode(self, stars: Stars, starts: list[Parameters]) -> np.ndarray:
        """A large sample's is sought from that of some of its stars."""
        starts = [{name: np.asarray(values, float) for name, values in start.items()} for start in starts]
        points, rows = list(map(self._compiled(self._model.free, starts[0]), starts)), _rows(stars)
        every = 1 if self._delicate else max(len(rows) // _SEARCH_STARS, 1)
        energy = self.energy_of(_some(stars, rows[::every], np.full(len(rows[::every]), every)), len(points[0]))
        options = {"ftol": 1e-12, "maxcor": 30} | ({"maxiter": 25} if self._stiff else {})
        fits = [minimize(energy, point, method="L-BFGS-B", jac=True, options=options) for point in points]
        if self._stiff:
            fits = [_whitened_search(energy, fit.x, whitening(energy, fit.x)) for fit in fits]
        mode = min(fits, key=lambda fit: np.nan_to_num(fit.fun, nan=np.inf)).x
        if every == 1:
            return mode
        return _whitened_search(self.energy_of(stars, len(mode)), mode, whitening(energy, mode)).x


def _rows(stars: Stars) -> np.ndarray:
    return np.arange(next(iter(stars.values())).shape[-1])


def _some(stars: Stars, rows: np.ndarray, weights: np.ndarray) -> Stars:
    return {name: values[..., rows] for name, values in stars.items()} | {"weight": weights}


def _whitened_search(energy: Energy, origin: np.ndarray, root: np.ndarray) -> OptimizeResult:
    def whitened(white: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = energy(origin + root @ white)
        return value, gradient @ root

    options = {"ftol": 1e-14, "gtol": 5e-3, "maxcor": 30}
    fit = minimize(whitened, np.zeros(len(origin)), method="L-BFGS-B", jac=True, options=options)
    return OptimizeResult(x=origin + root @ fit.x, fun=fit.fun)
