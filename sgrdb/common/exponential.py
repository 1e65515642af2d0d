"""An exponential that the compiler can vectorise. numba's own is a call to the C library, ten times as slow."""

import numpy as np

from sgrdb.common.compiled import inline

_LOG2_E = np.float32(np.log2(np.e))
_SERIES = tuple(np.cumprod([1, *np.log(2) / np.arange(1, 7)]).astype(np.float32)[::-1])  # of 2^x


@inline
def exp32(x: np.float32) -> np.float32:
    """In single precision, to 1e-7 times (2 + |x|). It stays at its values for x = -69 and 69 beyond them."""
    power = min(max(x * _LOG2_E, np.float32(-100)), np.float32(100))
    whole, total = np.floor(power + np.float32(0.5)), np.float32(0)
    for coefficient in _SERIES:
        total = total * (power - whole) + coefficient
    return total * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
