"""A small network that learns from an ensemble which stars are plainly not Sgr's, at a fiftieth of its cost."""

import numpy as np

from sgrdb.dynamics.draws import Observations
from sgrdb.networks.features import features, usable
from sgrdb.networks.members import Perceptrons

LOG_ODDS = (-16.0, -3.0)  # the range that it learns
CENTRE, UNIT = -9.0, 4.0  # of its output


class Screen(Perceptrons):
    heads = (1,)

    def odds(self, stars: Observations) -> np.ndarray:
        """Of being Sgr's, under the card's priors. It is trained to err upwards, and knows nothing above LOG_ODDS."""
        return np.exp(CENTRE + UNIT * self.outputs(features(usable(stars)), probabilities=0)[0][0, :, 0].clip(max=2))
