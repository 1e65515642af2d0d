"""The gradient and the mixture, beside those of release 0.1.0. Each side runs in a process of its own."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Row, agree, measured, race, timed
from benchmarks.release import NAME, python, released
from benchmarks.stars import observed_stars
from sgrdb import fit_gradient
from sgrdb.dynamics.frames import to_observables
from sgrdb.dynamics.settings import Draws
from sgrdb.fits.mixture.fit import fit_mixture
from sgrdb.fits.mixture.momenta import as_arrays, momenta
from sgrdb.fits.mixture.settings import Mixture
from sgrdb.fits.settings import Request
from sgrdb.networks.model import find_model
from sgrdb.simulation.noise import observe, survey_errors
from sgrdb.simulation.parameters import SUN
from sgrdb.simulation.sample import stream_sample
from sgrdb.validation.mocks import as_table

# The release's fit of the paper's model, and its mixture.
THEIR_GRADIENT = "from benchmarks.gradient import ours; ours(10_000); print(ours(100_000)[0])"
THEIR_MIXTURE = """
import sys, time, pyarrow.parquet as pq
from sgrdb.mixture.density import as_arrays
from sgrdb.mixture.fit import fit_mixture
from sgrdb.settings import Mixture
stars, started = as_arrays(pq.read_table(sys.argv[1])), time.perf_counter()
fit_mixture(stars, Mixture(evidence=True), 0)
print(time.perf_counter() - started)
"""


def with_metals(count: int) -> pa.Table:
    """Stream stars with a slope of 0.3."""
    rng, sample = np.random.default_rng(count), stream_sample()
    rows = rng.choice(len(sample["xv"]), count)
    true = to_observables(sample["xv"][rows], SUN)
    table = as_table(observe(true, survey_errors(true, rng, 0.08), rng))
    added = {"mh": pa.array(rng.normal(-0.77 + 0.3 * sample["Tstrip"][rows], 0.37)), "mh_error": pa.repeat(0.1, count)}
    return pa.table(
        dict(zip(table.column_names, table.columns, strict=True)) | added | {"survey": pa.repeat("mock", count)}
    )


def run(folder: Path) -> Iterator[Row]:
    model, stars = find_model("ensemble"), with_metals(100_000)
    ours, fit = timed(lambda: model.fit_gradient(stars, Request()), 2)
    agree(abs(fit.facts["slope"] - 0.3) < 3 * fit.facts["slope_error"], "the injected slope")
    theirs = float(measured(*released(folder), *python(THEIR_GRADIENT))[2])
    yield race("The default gradient of 100,000 stars", ours, {f"{NAME}, the paper's simpler model,": theirs}, 4)
    small, large = (
        timed(lambda count=count: fit_gradient(stars[:count]), n)[0] for count, n in ((10_000, 2), (100_000, 1))
    )
    work = "`sgrdb.fit_gradient`, with orbits and membership, of 10,000 and 100,000"
    yield Row(work, f"{small:.2g} s and {large:.2g} s", "", "11x the time", large <= 11 * small)

    table = momenta(observed_stars(40_000, 0.06), Mixture(), Draws())
    pq.write_table(table := table.filter(table["in_mixture_sample"])[:5000], path := folder / "momenta.parquet")
    ours, fitted = timed(lambda: fit_mixture(as_arrays(table), Mixture(evidence=True), 0), 2)
    agree(fitted.facts["status"] == "ok", "the mixture's status")
    theirs = float(measured(*released(folder), *python(THEIR_MIXTURE), path)[2])
    yield race("Mixture of 5,000 stars, with its evidence", ours, {NAME: theirs}, 3)
