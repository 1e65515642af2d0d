"""Coordinates in which a posterior is about a unit Gaussian. A `root` is a square root of its covariance."""

from collections.abc import Callable

import numpy as np

from sgrdb.common.threads import in_parallel

Energy = Callable[[np.ndarray], tuple[float, np.ndarray]]  # minus the log density, and its gradient


def whitening(energy: Energy, mode: np.ndarray) -> np.ndarray:
    """The root that the curvature at the mode implies."""
    here, *beside = in_parallel(lambda step: energy(mode + step)[1], 1e-6 * np.eye(len(mode) + 1, len(mode), -1))
    hessian = np.nan_to_num(beside - here) / 1e-6
    curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    return axes / np.sqrt(np.maximum(curvatures, 0.5))
