"""NUTS for a NumPyro prior and a likelihood that is a sum over stars, in float64.

The chains run in coordinates whitened at the posterior's mode, which shortens their trajectories. The
stars are summed in blocks, with the number of blocks as data, so samples of any size share machine code.
"""

import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from numpyro import handlers
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin
from numpyro.distributions.transforms import biject_to
from numpyro.infer.hmc import hmc
from numpyro.infer.util import constrain_fn, potential_energy
from scipy.optimize import OptimizeResult, minimize

from sgrdb.common.files import cache_folder
from sgrdb.common.threads import thread_budget
from sgrdb.fits.result import CHAINS

MAX_ROUNDS = 8
_MAX_DIVERGENT = 0.01  # of the transitions
_BLOCK = 512
_WIDE = {"xla_cpu_prefer_vector_width": 512}  # XLA stops at 256 bits unless it is told

Parameters = dict[str, Any]
Stars = dict[str, Any]
Draws = dict[str, np.ndarray]


@dataclass(frozen=True)
class Posterior:
    draws: Draws  # (chain, draw, ...)
    points: np.ndarray  # (all draws, dimension), unconstrained
    diagnostics: dict[str, Any]


class Sampler:
    """`prior()` is a NumPyro model; `log_likelihood(parameters, stars)` gives one value for each star.

    The parameters are the prior's sites or, with `derive`, a function of them. `main` names the one of interest.
    With `stars_last` the star is each array's last axis, not its first, which is faster for small inner axes.
    With `stiff` the search for a mode is whitened too: the data pin some parameters far more tightly than others.
    """

    def __init__(
        self,
        prior: Callable[[], Parameters],
        log_likelihood: Callable[[Parameters, Stars], jax.Array],
        main: str,
        derive: Callable[[Parameters], Parameters] = dict,
        acceptance: float = 0.85,
        stars_last: bool = False,
        stiff: bool = False,
    ) -> None:
        if not jax.config.values["jax_compilation_cache_dir"]:  # machine code suits one processor only
            jax.config.update("jax_compilation_cache_dir", str(cache_folder("jax") / socket.gethostname()))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        self._prior, self._log_likelihood, self._derive, self._stiff = prior, log_likelihood, derive, stiff
        with _float64():
            sites = handlers.trace(handlers.substitute(prior, substitute_fn=_anywhere)).get_trace()
            self._supports = {name: site["fn"].support for name, site in sites.items() if _is_parameter(site)}
            self._unravel = ravel_pytree(self._free({name: sites[name]["value"] for name in self._supports}))[1]
        self._acceptance, self._main, self._axis = acceptance, main, -1 if stars_last else 0
        self._energy = jax.jit(self._energy_and_gradient)
        self._value = jax.jit(lambda *arguments: self._energy_and_gradient(*arguments)[0])
        self._chain = jax.jit(self._run_chain, static_argnames=("warmup", "samples"), compiler_options=_WIDE)
        self._constrain_all = jax.jit(jax.vmap(self._constrain))

    def _free(self, parameters: Parameters) -> Parameters:
        return {
            name: biject_to(support).inv(jnp.asarray(parameters[name], float))
            for name, support in self._supports.items()
        }

    def _constrain(self, point: jax.Array) -> Parameters:
        return self._derive(constrain_fn(self._prior, (), {}, self._unravel(point)))

    def _energy_and_gradient(self, point: jax.Array, blocks: Stars, count: jax.Array) -> tuple[jax.Array, jax.Array]:
        parameters, pull_back = jax.vjp(self._constrain, point)

        def add_block(index: jax.Array, total: Any) -> Any:
            stars = jax.tree.map(lambda values: values[index], blocks)
            term = jax.value_and_grad(lambda p: -jnp.sum(stars["weight"] * self._log_likelihood(p, stars)))(parameters)
            return jax.tree.map(jnp.add, total, term)

        value, gradient = jax.lax.fori_loop(0, count, add_block, (0.0, jax.tree.map(jnp.zeros_like, parameters)))
        prior, prior_gradient = jax.value_and_grad(lambda x: potential_energy(self._prior, (), {}, self._unravel(x)))(
            point
        )
        return value + prior, pull_back(gradient)[0] + prior_gradient

    def _run_chain(
        self, key: jax.Array, origin: jax.Array, acceptance: jax.Array, problem: Any, warmup: int, samples: int
    ) -> Any:
        """The points, in whitened coordinates, and the number of divergences."""
        mode, root, data = problem

        @jax.custom_vjp
        def energy(point: jax.Array) -> jax.Array:
            return self._energy_and_gradient(point, *data)[0]

        energy.defvjp(
            lambda point: self._energy_and_gradient(point, *data), lambda gradient, scale: (scale * gradient,)
        )
        start, step = hmc(lambda white: energy(mode + root @ white), algo="NUTS")
        first = start(
            origin, warmup, step_size=0.3, adapt_mass_matrix=False,
            target_accept_prob=acceptance, max_tree_depth=8, rng_key=key,
        )  # fmt: skip

        def advance(state: Any, _: None) -> Any:
            state = step(state)
            return state, (state.z, state.diverging)

        points, diverging = jax.lax.scan(advance, first, length=warmup + samples)[1]
        return points[warmup:], diverging[warmup:].sum()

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
        with _float64():
            data = _in_blocks(stars, self._axis)
            mode = self._mode(data, starts)
            root = self._whitening(data, mode)
            keys = jax.random.split(jax.random.key(seed), (MAX_ROUNDS, CHAINS))
            origins = np.random.default_rng(seed).standard_normal((CHAINS, len(mode)))
            problem, acceptance = (mode, root, data), np.float64(self._acceptance)
            chain = self._chain.lower(keys[0, 0], mode, acceptance, problem, warmup=warmup, samples=samples).compile()

        def run(key: jax.Array, origin: np.ndarray) -> Any:
            with _float64():
                return jax.device_get(chain(key, origin, acceptance, problem))

        points, rounds, divergences = list[np.ndarray](), list[Draws](), 0
        for round_keys in keys:
            if divergences > _MAX_DIVERGENT * CHAINS * samples * len(rounds):  # start afresh, with shorter steps
                points, rounds, divergences, acceptance = [], [], 0, 1 - (1 - acceptance) / 3
            with ThreadPoolExecutor(thread_budget()) as pool:
                white, counts = map(np.array, zip(*pool.map(run, round_keys, origins), strict=True))
            divergences += int(counts.sum())
            points.append(mode + white @ root.T)
            with _float64():
                found = jax.device_get(self._constrain_all(points[-1].reshape(-1, len(mode))))
            rounds.append({name: values.reshape(CHAINS, -1, *values.shape[1:]) for name, values in found.items()})
            draws = relabel({name: np.concatenate([each[name] for each in rounds], axis=1) for name in found})
            if (diagnostics := diagnose(draws, self._main, divergences))["status"] == "ok":
                break
            # The curvature at the mode was a poor guide, so the next round is whitened by the draws too.
            drawn = np.concatenate(points, axis=1).reshape(-1, len(mode))
            root = np.linalg.cholesky(0.9 * np.cov(drawn.T) + 0.1 * root @ root.T)
            problem, origins = (mode, root, data), np.linalg.solve(root, (points[-1][:, -1] - mode).T).T
        return Posterior(draws, np.concatenate(points, axis=1).reshape(-1, len(mode)), diagnostics)

    def best(self, stars: Stars, starts: list[Parameters]) -> Parameters:
        """The best of the modes that the starts lead to."""
        with _float64():
            mode = self._mode(_in_blocks(stars, self._axis), starts)
            return {name: np.asarray(values[0]) for name, values in self._constrain_all(mode[None]).items()}

    def nearby_mode(self, stars: Stars, posterior: Posterior) -> Parameters:
        """The mode for stars that differ little from those behind a posterior, which shows the way to it."""
        with _float64():
            root = np.linalg.cholesky(np.cov(posterior.points.T))
            mode = self._whitened_search(_in_blocks(stars, self._axis), posterior.points.mean(axis=0), root).x
            return {name: np.asarray(values[0]) for name, values in self._constrain_all(mode[None]).items()}

    def energy_of(self, stars: Stars) -> Callable[[np.ndarray], float]:
        """Minus the logarithm of prior times likelihood, normalised, at an unconstrained point."""
        with _float64():
            data = _in_blocks(stars, self._axis)

        def energy(point: np.ndarray) -> float:
            with _float64():
                return float(self._value(point, *data))

        return energy

    def _numpy_energy(self, point: np.ndarray, data: Any) -> tuple[float, np.ndarray]:
        value, gradient = self._energy(point, *data)
        return float(value), np.asarray(gradient)

    def _mode(self, data: Any, starts: list[Parameters]) -> np.ndarray:
        points = (np.asarray(ravel_pytree(self._free(start))[0]) for start in starts)
        options = {"ftol": 1e-12, "maxcor": 30} | ({"maxiter": 25} if self._stiff else {})
        fits = [minimize(self._numpy_energy, point, (data,), "L-BFGS-B", jac=True, options=options) for point in points]
        if self._stiff:
            fits = [self._whitened_search(data, fit.x, self._whitening(data, fit.x)) for fit in fits]
        return min(fits, key=lambda fit: np.nan_to_num(fit.fun, nan=np.inf)).x

    def _whitened_search(self, data: Any, origin: np.ndarray, root: np.ndarray) -> OptimizeResult:
        def energy(white: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._numpy_energy(origin + root @ white, data)
            return value, gradient @ root

        options = {"ftol": 1e-14, "gtol": 5e-3, "maxcor": 30}
        fit = minimize(energy, np.zeros(len(origin)), method="L-BFGS-B", jac=True, options=options)
        return OptimizeResult(x=origin + root @ fit.x, fun=fit.fun)

    def _whitening(self, data: Any, mode: np.ndarray) -> np.ndarray:
        """A square root of the covariance that the curvature at the mode implies."""
        steps = 1e-5 * np.eye(len(mode))
        hessian = np.array(
            [self._numpy_energy(mode + h, data)[1] - self._numpy_energy(mode - h, data)[1] for h in steps]
        )
        curvatures, axes = np.linalg.eigh(np.nan_to_num(hessian + hessian.T) / 4e-5)
        return axes / np.sqrt(np.maximum(curvatures, 0.5))


@contextmanager
def _float64() -> Iterator[None]:
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        yield


def diagnose(draws: Draws, main: str, divergences: int) -> dict[str, Any]:
    """R-hat is the worst of all parameters that are not constants; the effective size is that of the main one."""
    with np.errstate(all="ignore"):
        table = np.concatenate([each.reshape(*each.shape[:2], -1) for each in draws.values()], axis=2)
        r_hat = float(np.max(split_gelman_rubin(table[..., np.ptp(table, axis=(0, 1)) != 0]), initial=-np.inf))
        ess = float(np.min(effective_sample_size(draws[main])))
    converged = 0 < r_hat < 1.05 and ess > 200 and divergences <= _MAX_DIVERGENT * CHAINS * draws[main].shape[1]
    numbers = {key: value if np.isfinite(value) else None for key, value in (("r_hat", r_hat), ("ess", ess))}
    return numbers | {"status": "ok" if converged else "not converged", "divergences": divergences}


def _is_parameter(site: dict[str, Any]) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def _anywhere(site: dict[str, Any]) -> Any:
    if _is_parameter(site):
        return site["fn"].support.feasible_like(jnp.zeros(site["fn"].shape()))
    return None


def _in_blocks(stars: Stars, axis: int) -> tuple[Stars, int]:
    """Padded with copies of the first star at no weight, up to a size that many samples share."""
    size = next(iter(stars.values())).shape[axis]
    count = -(-size // _BLOCK)
    capacity = 16 ** max(int(np.ceil(np.log(count) / np.log(16))), 1)
    rows = np.arange(capacity * _BLOCK).reshape(capacity, _BLOCK)
    taken = {name: np.take(values, np.where(rows < size, rows, 0), axis) for name, values in stars.items()}
    blocks = {name: jax.device_put(np.moveaxis(values, -2 if axis else 0, 0)) for name, values in taken.items()}
    return blocks | {"weight": jax.device_put((rows < size).astype(float))}, count
