"""How well injected gradients come back."""

import numpy as np

from sgrdb.dynamics.draws import Observations
from sgrdb.fits.gradient import ensemble_problem
from sgrdb.networks.card import EnsembleCard
from sgrdb.networks.ensemble import Ensemble
from sgrdb.simulation.snapshot import Snapshot
from sgrdb.validation.mocks import field_pool, mock_members, stream_pool


def simulation_error(
    network: Ensemble, card: EnsembleCard, snapshots: list[Snapshot], rng: np.random.Generator
) -> float:
    """The rms relative error of the slope over simulations, each with so many stars that little else is left."""
    field, slope, errors = field_pool(200_000, rng), 0.3, []
    for snapshot in snapshots:
        stars = mock_members(stream_pool(snapshot, 40_000, rng), field, slope, 60_000, rng)
        sampler, data, starts = ensemble_problem(stars, network.posteriors(Observations.from_table(stars), card), card)
        errors.append(sampler.best(data, starts)["slope"] / slope - 1)
    return float(np.sqrt(np.mean(np.square(errors))))
