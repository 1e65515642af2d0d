"""The two action engines. Each is built once a process, from a description of the potential."""

import functools
import importlib.util
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from filelock import FileLock
lazy import agama

from sgrdb.common.code import code_digest
from sgrdb.common.digests import digest
from sgrdb.common.errors import SgrdbError
from sgrdb.common.files import atomic, cache_folder
from sgrdb.common.schema import validate
from sgrdb.common.threads import in_parallel
from sgrdb.dynamics.galaxy import MassModel
from sgrdb.dynamics.settings import Orbits
from sgrdb.dynamics.staeckel import Tables, staeckel_actions
lazy from sgrdb.dynamics.shells import build_tables

Engine = Callable[[np.ndarray], np.ndarray]


def actions(xv: Any, *, potential: str | Mapping[str, Any] = "mcmillan17", engine: str = "numba") -> np.ndarray:
    """Staeckel actions: (N, 6) Galactocentric kpc and km/s give (N, 3) `jr, jphi, jz`, NaN where unbound."""
    chosen = validate(Orbits, {"potential": potential, "engine": engine}, "actions")
    points = np.ma.filled(np.ma.asarray(xv, dtype=np.float64), np.nan)
    if points.ndim != 2 or points.shape[1] != 6:
        raise SgrdbError(f"actions takes an (N, 6) array of x, y, z, vx, vy, vz, not one of shape {points.shape}.")
    compute = action_engine(chosen.engine, chosen.potential)
    pieces = 1 if chosen.engine == "agama" else len(points) // 2048 + 1  # Agama has threads of its own
    return np.concatenate(in_parallel(compute, np.array_split(np.asarray(points), pieces)))


@functools.cache
def action_engine(name: str, model: MassModel) -> Engine:
    """A function from (N, 6) phase space to (N, 3) J_r, J_phi, J_z, which are NaN where unbound."""
    if name == "agama":
        finder = _agama().ActionFinder(agama_potential(model), interp=False)

        def through_agama(xv: np.ndarray) -> np.ndarray:
            _agama()
            actions = finder(xv)[:, [0, 2, 1]] if len(xv) else np.empty((0, 3))
            actions[~np.isfinite(actions).all(axis=1)] = np.nan
            return actions

        return through_agama
    tables = _cached_tables(model)
    return lambda xv: staeckel_actions(tables, np.ascontiguousarray(xv, dtype=np.float64))


def _cached_tables(model: MassModel) -> Tables:
    path = cache_folder("actions") / f"{digest(model, code_digest(_cached_tables))}.npz"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            with atomic(path) as scratch:
                np.savez(scratch, *build_tables(model))
    with np.load(path) as stored:
        return Tables(*stored.values())


def _agama() -> Any:
    """Agama, in our units. They are process-wide, so others that the caller has set are refused."""
    if importlib.util.find_spec("agama") is None:
        raise SgrdbError(
            'engine = "agama" needs Agama, which is not installed. `pip install agama` builds it, given a C++ '
            "compiler and a network (see github.com/GalacticDynamics-Oxford/Agama). Or remove the setting: "
            "the default engine needs nothing."
        )
    if not agama.getUnits():
        agama.setUnits(mass=1, length=1, velocity=1)
    if not np.isclose(agama.G, 4.30092e-6, rtol=1e-4, atol=0):
        raise SgrdbError("Agama's units in this process are not Msun, kpc and km/s. Use the default engine.")
    return agama


def agama_potential(model: MassModel) -> Any:
    discs = [
        {
            "type": "Disk",
            "surfaceDensity": disc.surface_density,
            "scaleRadius": disc.scale_radius,
            "scaleHeight": disc.scale_height if disc.vertical == "exp" else -disc.scale_height,
            "innerCutoffRadius": disc.hole_radius,
        }
        for disc in model.discs
    ]
    spheroids = [
        {"type": "Spheroid", "densityNorm": s.density, "scaleRadius": s.scale_radius, "axisRatioZ": s.q}
        | s.model_dump(include={"alpha", "beta", "gamma"})
        | ({"outerCutoffRadius": s.cutoff_radius} if s.cutoff_radius else {})
        for s in model.spheroids
    ]
    return _agama().Potential(*discs, *spheroids)
