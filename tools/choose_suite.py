"""Draw variations of the fiducial simulation, and keep those that still fit the observed stream.

    python -m tools.choose_suite sgr_members.csv WORK_FOLDER > models/suite.toml

A linear emulator, fitted to small runs, gives each draw of the masses and the halo's shape the present
place of Sgr that suits it best. Those are then run at full size, and must meet tools.stream.TOLERANCES.
"""

import json
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import qmc

from sgrdb.simulation.nbody import simulate
from sgrdb.simulation.parameters import Simulation
from sgrdb.simulation.snapshot import read_snapshot
from sgrdb.simulation.suite import run_one
from tools.stream import TOLERANCES, Columns, differences, read_members

RANGES = {
    "halo_mass": (0.92, 1.12), "q_inner": (0.54, 0.76), "q_outer": (1.25, 1.65), "p_outer": (1.2, 1.55),
    "twist": (-0.64, -0.24), "lmc_mass": (1.0e11, 2.0e11), "stellar_mass": (1.5e8, 2.6e8),
    "dark_mass": (2.8e9, 4.8e9), "friction": (3.5, 7),
}  # fmt: skip
SHIFTS = np.array([0.7, 0.3, 0.4, 7, 3, 7])  # of Sgr's position and velocity: about a 3% error in its distance
ROLES = ["train", "test", "train", "calibrate", "train", "test", "train", "train"]
SMALL_RUNS, DRAWS, KEPT = 64, 128, 32
SIZE = {"stars": 80_000, "dark_particles": 60_000, "steps": 576}


def settings_at(point: np.ndarray, seed: int) -> dict[str, Any]:
    """`point` runs from -1 to 1 over RANGES, and then over SHIFTS."""
    low, high = np.array(list(RANGES.values())).T
    values = {
        name: float(f"{x:.3g}") for name, x in zip(RANGES, low + (high - low) * (point[:-6] + 1) / 2, strict=True)
    }
    xv = np.round([*Simulation().position, *Simulation().velocity] + SHIFTS * point[-6:], 2).tolist()
    return values | {"position": xv[:3], "velocity": xv[3:], **SIZE, "seed": seed}


def residuals(stream: Columns, members: Columns) -> np.ndarray:
    """In units of what is allowed: the stream's track, the bound fraction, and when the old wrap was stripped."""
    ts = stream["Tstrip"]
    with warnings.catch_warnings(action="ignore"):
        track = (differences(stream, members) / TOLERANCES).ravel()
    return np.append(track, [(np.mean(ts == 0) - 0.56) / 0.2, (np.quantile(ts, 0.002) + 2.55) / 0.3])


def small_run(members: Columns, values: dict[str, Any]) -> np.ndarray:
    small = Simulation(**values | {"stars": 12_000, "dark_particles": 18_000, "steps": 320})
    return residuals(simulate(small, iterations=1).columns, members)


def judge(members: Columns, folder: Path, values: dict[str, Any]) -> float:
    run_one(Simulation(**values), path := folder / f"s{values['seed']:03}.parquet")
    return float(np.abs(residuals(read_snapshot(path).columns, members)).max())


def main(members_file: Path, folder: Path) -> None:
    members, kept = read_members(members_file), list[dict[str, Any]]()
    points = 2 * qmc.Sobol(len(RANGES) + 6, rng=0).random(DRAWS) - 1
    with ProcessPoolExecutor() as pool:
        trials = points[:SMALL_RUNS]
        found = np.array(list(pool.map(partial(small_run, members), map(settings_at, trials, range(SMALL_RUNS)))))
        usable = np.isfinite(found).all(axis=1)
        emulator = np.linalg.lstsq(np.c_[np.ones(SMALL_RUNS), trials][usable], found[usable].clip(-3, 3))[0]

        def suited(point: np.ndarray) -> np.ndarray:
            def misfit(shift: np.ndarray) -> np.ndarray:  # only a miss near its limit counts
                return np.append((np.r_[1, point[:-6], shift] @ emulator / 0.7) ** 3, shift - point[-6:] / 2)

            return np.r_[point[:-6], least_squares(misfit, np.zeros(6), bounds=(-1, 1)).x]

        tuned = [(suited(point), seed) for seed, point in enumerate(points, 1)]
        drawn = [settings_at(point, seed) for point, seed in tuned if np.abs(np.r_[1, point] @ emulator).max() < 0.8]
        print(f"{len(drawn)} of {DRAWS} draws should fit", file=sys.stderr)
        for values, score in zip(drawn, pool.map(partial(judge, members, folder), drawn), strict=True):
            print(f"s{values['seed']:03}: {score:.2f}", file=sys.stderr)
            kept += [values] if score <= 1 else []
            if len(kept) == KEPT:
                pool.shutdown(cancel_futures=True)
                break
    print("# Variations of the fiducial simulation that fit the observed stream. Made by tools/choose_suite.py.")
    for number, values in enumerate(kept):
        print(f"\n[{ROLES[number % len(ROLES)]}.s{values['seed']:03}]")
        print("\n".join(f"{name} = {json.dumps(value)}" for name, value in values.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
