"""The posterior predictive check: do the stars look like those that the fit would make?

Under a draw of the posterior, each star's value has a rank in the distribution predicted for it. Stars made from
that draw would have uniform ranks, so Kolmogorov's distribution gives the chance that they would stray further from
uniformity than the real ones do. The mean of that chance over the draws is the posterior predictive p-value.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import kolmogorov

from sgrdb.fits.convergence import Draws
from sgrdb.fits.traced import Parameters

MIN_P = 0.003  # three sigma
MAX_DISTANCE = 0.05  # enough stars reject any model, so a misfit must also be this large to count
_MIN_STARS = 10
_BINS = 24
_DRAWS = 40

Predicted = Callable[[np.ndarray], np.ndarray]  # from a value for each star to its probability of one below that


@dataclass(frozen=True)
class Check:
    facts: dict[str, Any]
    passed: bool
    histograms: list[dict[str, Any]]  # rows of the table `gradient_predictive`


def some_draws(draws: Draws) -> list[Parameters]:
    flat = {name: values.reshape(-1, *values.shape[2:]) for name, values in draws.items()}
    rows = np.linspace(0, len(flat["slope"]) - 1, _DRAWS).astype(int)
    return [{name: values[row] for name, values in flat.items()} for row in rows]


def some_stars(count: int) -> slice:
    """Enough to see a misfit of MAX_DISTANCE in any group that matters."""
    return slice(None, None, -(-count // 10_000))


def _distance(ranks: np.ndarray) -> np.ndarray:
    count = ranks.shape[1]
    return np.abs(np.sort(ranks) - (np.arange(count) + 0.5) / count).max(axis=1) + 0.5 / count


def check(
    values: np.ndarray, predictions: Iterable[Predicted], shown: dict[str, np.ndarray], others: dict[str, np.ndarray]
) -> Check:
    """Test each group of stars, and give the histograms of those in `shown`. Groups may not depend on the values."""
    predictions = list(predictions)
    ranks = np.array([predicted(values) for predicted in predictions])
    shown = {name: rows for name, rows in ({"all": np.full(len(values), True)} | shown).items() if rows.any()}
    groups = shown | {name: rows for name, rows in others.items() if not rows.all()}
    groups = {name: rows for name, rows in groups.items() if rows.sum() >= _MIN_STARS or name == "all"}
    tests = []
    for name, rows in groups.items():
        distances, root = _distance(ranks[:, rows]), np.sqrt(rows.sum())
        p = min(len(groups) * kolmogorov(distances * (root + 0.12 + 0.11 / root)).mean(), 1.0)  # Stephens 1970
        distance = float(np.median(distances))
        tests.append((not (p < MIN_P and distance > MAX_DISTANCE), float(p), -distance, name))
    passed, p, distance, name = min(tests)
    facts = {"predictive_p": p, "predictive_distance": -distance, "predictive_group": name}
    return Check(facts, passed, _histograms(values, predictions[::5], shown))


def _histograms(
    values: np.ndarray, predictions: list[Predicted], groups: dict[str, np.ndarray]
) -> list[dict[str, Any]]:
    low, high = np.percentile(values, [0.2, 99.8])
    edges = np.linspace(low - 0.05 * (high - low), high + 0.05 * (high - low), _BINS + 1)
    chances = np.diff(np.mean([predicted(edges[:, None]) for predicted in predictions], axis=0), axis=0)
    return [
        {"passage": name, "low": float(a), "high": float(b), "observed": int(seen), "expected": float(expected)}
        for name, rows in groups.items()
        for a, b, seen, expected in zip(
            edges[:-1], edges[1:], np.histogram(values[rows], edges)[0], chances[:, rows].sum(axis=1), strict=True
        )
    ]
