"""Exponentials that the compiler can vectorise. numba's own is a call to the C library, several times as slow."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sgrdb.common.compiled import inline


def _exponential(real: Any, integer: Any, terms: int, reach: int) -> Callable[[Any], Any]:
    """A whole power of two, written into a float's bits, times the series for the rest. It is flat beyond 2^reach."""
    series = tuple(np.cumprod([1, *np.log(2) / np.arange(1, terms)]).astype(real)[::-1])
    log2_e, bias, shift = real(np.log2(np.e)), np.finfo(real).maxexp - 1, np.finfo(real).nmant

    @inline
    def exp(x: Any) -> Any:
        power = min(max(x * log2_e, real(-reach)), real(reach))
        whole, total = np.floor(power + real(0.5)), real(0)
        for coefficient in series:
            total = total * (power - whole) + coefficient
        return total * integer((np.int32(whole) + bias) << shift).view(real)

    return exp


exp32 = _exponential(np.float32, np.int32, 7, 100)
exp64 = _exponential(np.float64, np.int64, 12, 300)
