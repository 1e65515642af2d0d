"""Observed stars to time things on."""

import numpy as np

from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.frames import to_observables
from sgrdb.simulation.field import field_stars
from sgrdb.simulation.noise import observe, survey_errors
from sgrdb.simulation.parameters import SUN
from sgrdb.simulation.sample import stream_sample


def observed_stars(count: int, stream_share: float) -> Observations:
    """The rest are halo and thick-disc stars."""
    rng, stream = np.random.default_rng(count), int(count * stream_share)
    xv = np.vstack([rng.choice(stream_sample()["xv"], stream), field_stars(count - stream, rng)[0]])
    true = to_observables(rng.permutation(xv), SUN)
    return observe(true, survey_errors(true, rng), rng)
