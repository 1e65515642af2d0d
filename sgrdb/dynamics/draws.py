"""Monte Carlo draws of a star's observables, from the seed and the star's own identity."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from sgrdb.common.compiled import inline, kernel
from sgrdb.dynamics.frames import OBSERVABLES

ERRORS = ("distance_error", "pmra_error", "pmdec_error", "vlos_error", "pmra_pmdec_corr")
COLUMNS = ("source_id", *OBSERVABLES, *ERRORS, "parallax", "parallax_error")  # that `from_table` reads
QUANTITIES = ("distance", "parallax", "proper_motion", "vlos")  # what a star may have or lack, beside its position


@dataclass(frozen=True, init=False)
class Observations:
    """Stars' positions, and whatever else was measured. What is missing is NaN."""

    values: np.ndarray  # (N, 6), as in OBSERVABLES
    errors: np.ndarray  # (N, 5), as in ERRORS
    identity: np.ndarray  # (N,) uint64
    parallax: np.ndarray  # (N, 2): the value and its error, in mas

    def __init__(
        self, values: np.ndarray, errors: np.ndarray, identity: np.ndarray, parallax: np.ndarray | None = None
    ) -> None:
        parallax = np.full((len(values), 2), np.nan) if parallax is None else parallax
        vars(self).update(values=values, errors=errors, identity=identity, parallax=parallax)

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """A star's identity is its Gaia id or, without one, its position. A missing correlation is 0.

        A value without its error is missing. So is a parallax said to be exact: at Sgr's distance it is mostly noise.
        """

        def column(name: str, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
            return table[name].cast(kind) if name in table.column_names else pa.nulls(len(table), kind)

        values, errors, parallax = (
            np.column_stack([column(name, pa.float64()).to_numpy(zero_copy_only=False) for name in names])
            for names in (OBSERVABLES, ERRORS, ("parallax", "parallax_error"))
        )
        errors[:, 4] = np.nan_to_num(errors[:, 4])
        source_id = column("source_id", pa.int64()).fill_null(0).to_numpy().astype(np.uint64)
        place = np.rint((values[:, :2] + [0, 90]) * 1e6).astype(np.uint64)
        stars = cls(values, errors, np.where(source_id > 0, source_id, place[:, 0] << 32 | place[:, 1]), parallax)
        return stars.keeping((stars.largest_errors() >= 0) & ~((parallax[:, 1:] == 0) & _named("parallax")))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(self.values[rows], self.errors[rows], self.identity[rows], self.parallax[rows])

    def known(self) -> np.ndarray:
        """(N, 4): whether each star has each of QUANTITIES."""
        distance, pmra, pmdec, vlos = self.values[:, 2:].T
        return np.isfinite(np.column_stack([distance, self.parallax[:, 0], pmra + pmdec, vlos]))

    def has(self, *quantities: str) -> np.ndarray:
        return self.known()[:, _named(*quantities)].all(axis=1)

    def largest_errors(self) -> np.ndarray:
        """(N, 4): the error of each of QUANTITIES. That of distance is relative, and a motion's is its larger one."""
        distance, east, north, vlos, _ = self.errors.T
        return np.column_stack([distance / self.values[:, 2], self.parallax[:, 1], np.maximum(east, north), vlos])

    def keeping(self, kept: np.ndarray) -> Self:
        """With only those of QUANTITIES that are marked, for all stars (4,) or for each (N, 4)."""
        factor = np.where(kept & self.known(), 1, np.nan)
        values, errors = self.values.copy(), self.errors.copy()
        values[:, 2:] *= factor[:, [0, 2, 2, 3]]
        errors[:, :4] *= factor[:, [0, 2, 2, 3]]
        return type(self)(values, errors, self.identity, self.parallax * factor[:, 1:2])

    def without(self, *quantities: str) -> Self:
        return self.keeping(~_named(*quantities))

    def chunks(self, size: int) -> Iterator[Self]:
        """At least one chunk, so that no stars still give a result of the right shape."""
        size = max(size, 1)
        return (self[start : start + size] for start in range(0, max(len(self), 1), size))

    def lots(self) -> np.ndarray:
        """A number from 0 to 1 for each star, as good as random, that depends on its identity alone."""
        bits = self.identity * np.uint64(0x9E3779B97F4A7C15)
        return ((bits ^ bits >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)) / 2.0**64

    def draw(self, count: int, seed: int) -> np.ndarray:
        """(N, count, 4) Gaussian draws of distance, pmra, pmdec and vlos. Distances are kept positive."""
        if not (self.values[:, 2] > 0).all():
            raise ValueError("every distance must be positive")
        values, errors = np.ascontiguousarray(self.values), np.ascontiguousarray(self.errors)
        return _draw(values, errors, np.ascontiguousarray(self.identity), count, np.uint64(seed))


def _named(*quantities: str) -> np.ndarray:
    return np.isin(range(len(QUANTITIES)), [QUANTITIES.index(name) for name in quantities])


@inline
def _split_mix(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """SplitMix64 (Steele, Lea & Flood 2014): the next state, and 64 random bits."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))


@inline
def _normal_pair(state: np.uint64) -> tuple[np.uint64, float, float]:
    """Marsaglia's polar method."""
    while True:
        state, bits = _split_mix(state)
        u = (float(np.int64(bits >> np.uint64(32))) + 0.5) * 2.0**-31 - 1
        v = (float(np.int64(bits & np.uint64(0xFFFFFFFF))) + 0.5) * 2.0**-31 - 1
        square = u * u + v * v
        if square < 1:
            scale = np.sqrt(-2 * np.log(square) / square)
            return state, u * scale, v * scale


@kernel
def _draw(values: np.ndarray, errors: np.ndarray, identity: np.ndarray, count: int, seed: np.uint64) -> np.ndarray:
    out = np.empty((len(values), count, 4))
    for star in range(len(values)):
        state = _split_mix(_split_mix(seed)[1] ^ identity[star])[1]
        corr = errors[star, 4]
        for k in range(count):
            distance = along = 0.0
            while distance <= 0:
                state, radial, along = _normal_pair(state)
                distance = values[star, 2] + errors[star, 0] * radial
            state, east, north = _normal_pair(state)
            out[star, k, 0] = distance
            out[star, k, 1] = values[star, 3] + errors[star, 1] * east
            out[star, k, 2] = values[star, 4] + errors[star, 2] * (corr * east + np.sqrt(1 - corr**2) * north)
            out[star, k, 3] = values[star, 5] + errors[star, 3] * along
    return out
