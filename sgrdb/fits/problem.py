"""From a table of stars and their posteriors to the default fit's data, and from its parameters back to units."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sgrdb.fits import ensemble
from sgrdb.fits.convergence import Draws
from sgrdb.fits.limits import limits_of
from sgrdb.fits.posterior import Grid
from sgrdb.fits.traced import Stars

_NO_LIMIT = 1e3  # in standard units


def column(stars: pa.Table, name: str, default: float) -> np.ndarray:
    """With the default for a missing value, or for a missing column."""
    values = stars[name] if name in stars.column_names else pa.nulls(len(stars))
    return values.cast(pa.float64()).fill_null(default).to_numpy()


@dataclass(frozen=True)
class Measured:
    """One quantity of each star."""

    values: np.ndarray
    errors: np.ndarray
    lower: np.ndarray  # the limits within which the star's source kept it; infinite where there is none
    upper: np.ndarray
    source: np.ndarray  # numbered from 0
    source_names: np.ndarray

    @classmethod
    def stated(cls, stars: pa.Table, quantity: str) -> Measured:
        """From the columns NAME, survey and, if they are there, NAME_error, NAME_min and NAME_max."""
        names, source = np.unique(stars["survey"].to_numpy(), return_inverse=True)
        defaults = {"": np.nan, "_error": 0.0, "_min": -np.inf, "_max": np.inf}
        values, errors, lower, upper = (column(stars, quantity + end, value) for end, value in defaults.items())
        return cls(values, errors, lower, upper, source, names)

    def with_noticed_limits(self) -> Measured:
        """Where each source's values end abruptly."""
        noticed = np.array([limits_of(self.values[self.source == k]) for k in range(len(self.source_names))])
        return replace(self, lower=noticed[self.source, 0], upper=noticed[self.source, 1])

    def limits(self) -> str | None:
        """As in 'lamost < -1, apogee > -2.5'."""
        first = np.unique(self.source, return_index=True)[1]
        found = [
            f"{name} {sign} {limit:.3g}"
            for name, row in zip(self.source_names, first, strict=True)
            for sign, limit in ((">", self.lower[row]), ("<", self.upper[row]))
            if np.isfinite(limit)
        ]
        return ", ".join(found) or None


class Problem:
    """The quantity against a grid's variable; or, with `line` off, against its four populations alone."""

    def __init__(self, measured: Measured, grid: Grid, line: bool = True) -> None:
        self.measured, self.grid, self.line = measured, grid, line
        low, self.centre, high = np.percentile(measured.values, [10, 50, 90])
        self.unit = (high - low) / 2.56 or np.std(measured.values)  # a Gaussian's deviation, whatever the tails
        is_cut = bool(np.isfinite([measured.lower, measured.upper]).any())
        self.sampler = ensemble.sampler(len(measured.source_names), is_cut)
        self.starts = [ensemble.start(len(measured.source_names))]

    def standard(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.unit

    def stars(self, posterior: np.ndarray, field_odds: np.ndarray) -> Stars:
        """With the star as the last axis.

        A population's likelihood is its posterior over its prior, and its share is the prior times the fitted
        factor. So the prior cancels, and the posterior itself is the weight.
        """
        measured, (mass, mean, variance) = self.measured, self.grid.populations(posterior)
        source = np.eye(len(measured.source_names))[:, measured.source]
        stars = {
            "y": self.standard(measured.values),
            "y_variance": (measured.errors / self.unit) ** 2,
            "no_line": np.full(len(mass), float(not self.line)),
            "source": source,
            "contrast": source - source.mean(axis=1, keepdims=True),  # so that the line is that of the average star
        }
        for name, limit in (("lower", measured.lower), ("upper", measured.upper)):
            if np.isfinite(limit).any():
                stars[name] = self.standard(limit).clip(-_NO_LIMIT, _NO_LIMIT)
                stars["portion"] = np.full(len(mass), 1 / len(mass))
        stars["chances"] = np.vstack([mass.T, field_odds]) / (1 + field_odds)
        for name, values in (("x", mean), ("x_variance", variance)):
            stars[name] = np.vstack([values.T * self.line, np.zeros(len(mass))])  # the field's follows no line
        return stars

    def moments(self, p: Draws) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of Sgr's populations, tail included. On a line, the mean is its intercept."""
        odds, offset = p["tail_odds"][..., None], p["tail_offset"][..., None]
        mean = (p["intercepts"] + p["steps"] * (not self.line))[..., :4] + offset * odds / (1 + odds)
        variance = p["variances"][..., :4] + odds * (ensemble.TAIL_WIDTH**2 + offset**2 / (1 + odds))
        return self.centre + self.unit * mean, self.unit * np.sqrt(variance / (1 + odds))
