"""Monte Carlo orbits, from draws to percentiles, on all cores."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import sgrdb
from benchmarks.harness import Row, agree, installed, race, timed
from benchmarks.peers import astropy_orbits
from benchmarks.stars import observed_stars
from sgrdb.dynamics.engines import agama_potential
from sgrdb.dynamics.frames import to_phase_space
from sgrdb.dynamics.orbits import summarise_orbits
from sgrdb.dynamics.settings import Draws, Orbits
from sgrdb.engine.cluster import dask_client
from sgrdb.engine.settings import Compute
from sgrdb.simulation.parameters import SUN

STARS = 40_000


def with_galpy() -> Any:
    from galpy.actionAngle import actionAngleStaeckel, estimateDeltaStaeckel
    from galpy.potential.mwpotentials import McMillan17

    def actions(xv: np.ndarray) -> np.ndarray:
        x, y, z, vx, vy, vz = (xv / np.repeat([8.21, 233.1], 3)).T
        R = np.hypot(x, y)
        # One focal distance for all of a star's draws: each takes galpy longer than its actions do.
        delta = estimateDeltaStaeckel(McMillan17, R[::100], z[::100], no_median=True, use_physical=False).repeat(100)
        finder = actionAngleStaeckel(pot=McMillan17, delta=0.4, c=True)
        found = finder(
            R,
            (x * vx + y * vy) / R,
            (x * vy - y * vx) / R,
            z,
            vz,
            delta=np.nan_to_num(delta, nan=0.4),
            use_physical=False,
        )
        return np.transpose(found)[:, [0, 2, 1]] * 8.21 * 233.1

    return actions


def run(folder: Path) -> Iterator[Row]:
    stars = observed_stars(STARS, 0.3)
    with dask_client(Compute(workers=2)) as client:
        client.run(summarise_orbits, stars[:10], Orbits(), Draws())
        parts = list(stars.chunks(STARS // 8))
        seconds, tables = timed(
            lambda: client.gather(
                [client.submit(summarise_orbits, part, Orbits(), Draws(), pure=False) for part in parts]
            ),
            3,
        )
    ours = np.concatenate([table["jz"].to_numpy() for table in tables])

    def peer(actions: Any, count: int) -> float:
        """Timed on part of the stars, and scaled."""
        with warnings.catch_warnings(action="ignore"):
            taken, found = timed(lambda: astropy_orbits(stars.values[:count], stars.errors[:count], actions))
        agree(abs(np.nanmedian(found[0, :, 4] / ours[:count]) - 1) < 0.03, "the median J_z")
        return taken * STARS / count

    direct = interpolated = None
    if installed("agama"):
        import agama

        potential = agama_potential(Orbits().potential)
        direct, interpolated = (peer(agama.ActionFinder(potential, interp=mode), 10_000) for mode in (False, True))
        xv, finder = to_phase_space(observed_stars(10**6, 0.3).values, SUN), agama.ActionFinder(potential, interp=True)
        (mine, found), (theirs, given) = timed(lambda: sgrdb.actions(xv), 3), timed(lambda: finder(xv), 3)
        agree(np.nanmedian(np.abs(found[:, 2] / given[:, 1] - 1)) < 0.01, "the actions")
        yield race("`sgrdb.actions` of a million points", mine, {"Agama, interpolated": theirs}, 2)
    galpy = peer(with_galpy(), 30) if installed("galpy") else None
    rate = f", {STARS * 100 / seconds / 1e6:.1f} million draws/s"
    peers = {"astropy + Agama, interpolated": interpolated, "direct": direct, "galpy": galpy}
    yield race(f"Orbits of {STARS:,} stars on two Dask workers", seconds, peers, 2, rate)
