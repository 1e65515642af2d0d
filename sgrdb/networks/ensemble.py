"""The ensemble: networks from several seeds, each giving a star's posterior in one pass, whatever was measured of it.

One head says which population the star is of. The others say, if it is Sgr's: its stripping time and the rank of its
initial binding energy, each on a grid; its arm; and the observables that it lacks.
"""

import numpy as np

from sgrdb.dynamics.draws import Observations
from sgrdb.fits.posterior import RANKS, TIMES
from sgrdb.networks.answers import Answers
from sgrdb.networks.expected import COMPONENTS, EXPECTED
from sgrdb.networks.features import features, usable
from sgrdb.networks.members import Members

POPULATIONS = ("sgr", "halo", "disc", "clouds", "background")
TRAINING_SHARES = np.array([0.64, 0.245, 0.045, 0.015, 0.055])
# Beside one star of the halo, Sgr's included. A survey limited in magnitude has far more of the disc, but most lists of
# distant stars have had it cut away. The background stands for misclassified stars.
OTHER_PRIORS = (1.0, 0.1, 0.02)


class Ensemble(Members):
    heads = (len(TIMES.low), len(RANKS.low), len(POPULATIONS), 2, len(EXPECTED) * 3 * COMPONENTS)

    def answers(self, stars: Observations) -> Answers:
        stars = usable(stars)
        times, ranks, populations, arms, mixtures = self.outputs(features(stars), probabilities=4)
        likelihoods = populations / TRAINING_SHARES
        mean = likelihoods.mean(0)
        is_outlier = ~((mean[:, 0] > 0.1 * mean[:, -1]) & (mean[:, 0] > 3e-4 * mean.max(axis=1)))
        mixtures = mixtures.reshape(self.members, len(stars), len(EXPECTED), 3, COMPONENTS)
        return Answers(stars, times, ranks, likelihoods, OTHER_PRIORS, is_outlier, arms[..., 1].mean(0), mixtures)

    def likelihoods_by_place(self, stars: Observations) -> np.ndarray:
        """Given only what catalogues select on: the position and the distance."""
        placed = usable(stars).without("parallax", "proper_motion", "vlos")
        return self.outputs(features(placed), probabilities=3, wanted=slice(2, 3))[0].mean(0) / TRAINING_SHARES
