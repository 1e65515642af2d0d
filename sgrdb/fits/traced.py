"""What JAX compiles for a NumPyro prior and a likelihood that is a sum over stars.

The stars are summed in blocks, with the number of blocks as data, so samples of any size share machine code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
lazy from numpyro import handlers
lazy from numpyro.distributions.transforms import biject_to
lazy from numpyro.infer.hmc import hmc
lazy from numpyro.infer.util import constrain_fn, potential_energy

from sgrdb.fits.executables import float64

_BLOCK = 128

Parameters = dict[str, Any]
Stars = dict[str, Any]
Blocks = tuple[Stars, np.int64]  # and how many of them are filled


@dataclass(frozen=True)
class Model:
    """`prior()` is a NumPyro model; `log_likelihood(parameters, stars)` gives one value for each star.

    The parameters are the prior's sites or, with `derive`, a function of them. The star is each array's last axis.
    """

    key: Any  # stands for the code of these functions, and for all that they close over
    prior: Callable[[], Parameters]
    log_likelihood: Callable[[Parameters, Stars], jax.Array]
    derive: Callable[[Parameters], Parameters] = dict

    @cached_property
    def _sites(self) -> tuple[dict[str, Any], Callable[[jax.Array], Parameters]]:
        """Each one's map from free coordinates, and how those are cut from a point."""
        sites = handlers.trace(handlers.substitute(self.prior, substitute_fn=_anywhere)).get_trace()
        maps = {name: biject_to(site["fn"].support) for name, site in sites.items() if _is_parameter(site)}
        shapes = {name: np.zeros(each.inverse_shape(sites[name]["fn"].shape())) for name, each in maps.items()}
        return maps, ravel_pytree(shapes)[1]

    def free(self, sites: Parameters) -> jax.Array:
        return ravel_pytree({name: each.inv(sites[name]) for name, each in self._sites[0].items()})[0]

    def parameters(self, point: jax.Array) -> Parameters:
        return self.derive(constrain_fn(self.prior, (), {}, self._sites[1](point)))

    def of_many(self, points: jax.Array) -> Parameters:
        return jax.vmap(self.parameters)(points)

    def _in_block(self, parameters: Parameters, blocks: Stars, index: jax.Array) -> jax.Array:
        """Each star's weighted log likelihood, in the precision of the blocks."""
        stars = jax.tree.map(lambda values: values[index], blocks)
        parameters = jax.tree.map(lambda values: values.astype(stars["weight"].dtype), parameters)
        return stars["weight"] * self.log_likelihood(parameters, stars)

    def of_each_star(self, point: jax.Array, data: Blocks) -> jax.Array:
        parameters, (blocks, count) = self.parameters(point), data

        def fill(index: jax.Array, found: jax.Array) -> jax.Array:
            return found.at[index].set(self._in_block(parameters, blocks, index))

        return jax.lax.fori_loop(0, count, fill, jnp.zeros_like(blocks["weight"])).ravel()

    def _prior_energy(self, point: jax.Array) -> jax.Array:
        return potential_energy(self.prior, (), {}, self._sites[1](point))

    def _block_energy(self, parameters: Parameters, blocks: Stars, index: jax.Array) -> jax.Array:
        return -jnp.sum(self._in_block(parameters, blocks, index)).astype(float)

    def _energy(self, point: jax.Array, data: Blocks) -> jax.Array:
        parameters, (blocks, count) = self.parameters(point), data
        start = self._prior_energy(point)
        return jax.lax.fori_loop(0, count, lambda k, total: total + self._block_energy(parameters, blocks, k), start)

    def energy_and_gradient(self, point: jax.Array, data: Blocks) -> tuple[jax.Array, jax.Array]:
        (parameters, pull_back), (blocks, count) = jax.vjp(self.parameters, point), data

        def add_block(index: jax.Array, total: Any) -> Any:
            return jax.tree.map(jnp.add, total, jax.value_and_grad(self._block_energy)(parameters, blocks, index))

        value, gradient = jax.lax.fori_loop(0, count, add_block, (0.0, jax.tree.map(jnp.zeros_like, parameters)))
        prior, prior_gradient = jax.value_and_grad(self._prior_energy)(point)
        return value + prior, pull_back(gradient)[0] + prior_gradient

    def chain(self, warmup: int, samples: int, seed: jax.Array, origin: jax.Array, problem: dict[str, Any]) -> Any:
        """The points, in whitened coordinates, the number of divergences, and the share of moves that were undone.

        NUTS moves on the energy of the `guide` stars. Each move is then accepted or undone by the energy of the
        `whole` sample, so that the draws are from its posterior (Christen & Fox 2005). With none of its blocks filled,
        the guide stands for it.
        """
        mode, root = problem["mode"], problem["root"]

        def both(white: jax.Array) -> tuple[jax.Array, jax.Array]:
            value, gradient = self.energy_and_gradient(mode + root @ white, problem["guide"])
            return value, gradient @ root

        def excess_at(state: Any) -> jax.Array:
            excess = self._energy(mode + root @ state.z, problem["whole"]) - state.potential_energy
            return jnp.where(problem["whole"][1] > 0, excess, 0)

        energy = jax.custom_vjp(lambda white: both(white)[0])
        energy.defvjp(both, lambda gradient, scale: (scale * gradient,))
        (start, step), keys = hmc(energy, algo="NUTS"), jax.random.split(jax.random.key(seed))
        first = start(
            origin, warmup, step_size=0.3, adapt_mass_matrix=False,
            target_accept_prob=problem["acceptance"], max_tree_depth=8, rng_key=keys[0],
        )  # fmt: skip

        def advance(carried: Any, slack: jax.Array) -> Any:
            (before, excess), state = carried, step(carried[0])
            moves = (proposed := excess_at(state)) - excess < slack
            kept = {
                name: jnp.where(moves, getattr(state, name), getattr(before, name))
                for name in ("z", "z_grad", "potential_energy")
            }
            return (state._replace(**kept), jnp.where(moves, proposed, excess)), (kept["z"], state.diverging, ~moves)

        slacks = jax.random.exponential(keys[1], (warmup + samples,))
        points, diverging, undone = jax.lax.scan(advance, (first, excess_at(first)), slacks)[1]
        return points[warmup:], diverging[warmup:].sum(), undone[warmup:].mean()


def _is_parameter(site: dict[str, Any]) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def _anywhere(site: dict[str, Any]) -> Any:
    if _is_parameter(site):
        return site["fn"].support.feasible_like(jnp.zeros(site["fn"].shape()))
    return None


def in_blocks(stars: Stars, precision: type = np.float64) -> Blocks:
    """Padded with copies of the first star at no `weight`, up to a size that many samples share."""
    size = next(iter(stars.values())).shape[-1]
    count = -(-size // _BLOCK)
    capacity = 8 ** max(int(np.ceil(np.log(count) / np.log(8))), 2)
    rows = np.arange(capacity * _BLOCK).reshape(capacity, _BLOCK)
    stars, taken = {"weight": np.ones(size)} | stars, np.where(rows < size, rows, 0)
    blocks = {name: np.moveaxis(values.astype(precision)[..., taken], -2, 0) for name, values in stars.items()}
    blocks["weight"] *= rows < size
    with float64():
        return jax.device_put(blocks), np.int64(count)
