"""One fit of the metallicity gradient."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sgrdb.networks.card import Model
from sgrdb.settings import Gradient
from sgrdb.store import Facts, Part

_FITTED = ("slope", "intercept", "scatter")


def gradient(
    folder: Path, timed: Part, model: Model, survey: str | None, settings: Gradient, seed: int
) -> Facts:
    sample = ("is_primary", "=", True) if survey is None else ("survey", "=", survey)
    stars = pq.read_table(
        timed.path,
        filters=[sample, ("model", "=", model.name), ("in_gradient", "=", True)],
        partitioning=None,
    )
    facts: Facts = {"n": len(stars), "status": "too few stars"}
    draws = {name: np.empty((0, 0)) for name in _FITTED}
    if len(stars) >= settings.min_stars:
        from sgrdb.fits.paper import fit_paper  # JAX is slow to import

        columns = [stars[name].fill_null(0).to_numpy() for name in ("ts", "ts_error", "mh", "mh_error")]
        posterior = fit_paper(*columns, seed=seed, warmup=settings.warmup, samples=settings.samples)
        draws = {name: posterior.draws[name] for name in _FITTED}
        facts |= posterior.diagnostics("slope")
    if facts["status"] == "ok":
        for name, values in draws.items():
            facts |= {name: float(np.median(values)), f"{name}_error": float(np.std(values, ddof=1))}
    chain, draw = np.indices(draws["slope"].shape, np.int32).reshape(2, -1)
    table = pa.table(
        {"chain": chain, "draw": draw} | {name: values.ravel() for name, values in draws.items()}
    )
    pq.write_table(table, folder / "draws.parquet")
    return facts
