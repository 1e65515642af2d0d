"""Observed stars to time things on."""

import numpy as np
import pyarrow as pa

from sgrdb.dynamics.draws import ERRORS, Observations
from sgrdb.dynamics.frames import OBSERVABLES, to_observables
from sgrdb.simulation.field import field_stars
from sgrdb.simulation.interlopers import clouds, foreground, halo
from sgrdb.simulation.noise import motion_error, observe, survey_errors, with_parallaxes
from sgrdb.simulation.parameters import SUN
from sgrdb.simulation.sample import stream_sample


def observed_stars(count: int, stream_share: float) -> Observations:
    """The rest are halo and thick-disc stars."""
    rng, stream = np.random.default_rng(count), int(count * stream_share)
    xv = np.vstack([rng.choice(stream_sample()["xv"], stream), field_stars(count - stream, rng)[0]])
    true = to_observables(rng.permutation(xv), SUN)
    return observe(true, survey_errors(true, rng), rng)


def gaia_like(count: int, seed: int = 0, nearby_6d: bool = False) -> pa.Table:
    """Stars down to G = 20.5, of which 96% are the disc's and 0.2% Sgr's, with Gaia's columns and errors.

    With `nearby_6d` they are bright, and have velocities and distances too, as in a spectroscopic survey.
    """
    rng = np.random.default_rng([count, seed])
    disc, others, cloud, stream = rng.multinomial(count, [0.96, 0.028, 0.01, 0.002])
    parts = foreground(disc, rng), halo(others, rng), clouds(cloud, rng), rng.choice(stream_sample()["xv"], stream)
    true = to_observables(rng.permutation(np.vstack(parts)), SUN)
    motion = motion_error((16 if nearby_6d else 20.5) - rng.exponential(1.6, count))
    errors = [0.08 * true[:, 2], motion, 0.85 * motion, np.full(count, 3), rng.uniform(-0.4, 0.4, count)]
    stars = with_parallaxes(observe(true, np.column_stack(errors), rng), true[:, 2], 0.85 * motion, rng)
    names, values = (*OBSERVABLES, *ERRORS, "parallax", "parallax_error"), (stars.values, stars.errors, stars.parallax)
    table = pa.table(
        {"source_id": 128 * (2**53 + seed * 2**32 + np.arange(count))}
        | dict(zip(names, np.hstack(values).T, strict=True))
    )
    return table if nearby_6d else table.drop_columns([name for name in names if name.startswith(("dist", "vlos"))])
