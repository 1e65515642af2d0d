"""What a fit of the gradient gives."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

CHAINS = 4
FITTED = ("slope", "intercept", "scatter")
HISTOGRAMS = pa.schema(
    {"model": pa.string(), "passage": pa.string()}
    | dict.fromkeys(["low", "high", "observed", "expected"], pa.float64())
)


@dataclass(frozen=True)
class Fit:
    facts: dict[str, Any]  # a row of the table `gradient`; it has no slope unless the chains converged
    draws: dict[str, np.ndarray] = field(default_factory=lambda: {name: np.empty((0, 0)) for name in FITTED})
    histograms: list[dict[str, Any]] = field(default_factory=list)  # of the predictive check

    def having(self, **facts: Any) -> Fit:
        return replace(self, facts=self.facts | facts)
