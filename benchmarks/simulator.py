"""A leapfrog step of the simulator on one core, beside the same scheme on Agama."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, agree, installed, race, timed
from sgrdb.dynamics.engines import agama_potential
from sgrdb.simulation.host import Host, baryons
from sgrdb.simulation.nbody import leapfrog
from sgrdb.simulation.parameters import SGR_TODAY, Simulation
from sgrdb.simulation.progenitor import progenitor

STEP = 3 / 768


def run(folder: Path) -> Iterator[Row]:
    settings = Simulation(stars=100_000, dark_particles=100_000)
    host, particles, centre = Host(settings), progenitor(settings), np.array(SGR_TODAY)
    start, lmc = particles.xv + centre, host.lmc(0.0)

    def ours() -> np.ndarray:
        xv = start.copy()
        leapfrog(xv, particles.mass, host.fields, lmc, centre, np.zeros(3), 0.0, STEP, np.zeros(len(xv)))
        return xv

    seconds, mine = timed(ours, 5)
    theirs = None
    if installed("agama"):
        import agama

        stars = agama_potential(baryons())
        galaxy = agama.Potential(
            stars,
            agama.Potential(
                type="Multipole",
                density=lambda x: host.halo_density(*(x + 1e-9).T),
                symmetry="Bisymmetric",
                lmax=4,
                mmax=4,
                rmin=0.1,
                rmax=1000,
            ),
        )
        scale = 8.5 * 1.5**0.6
        cloud = agama.Potential(
            type="Spheroid", gamma=1, beta=3, mass=1.5e11, scaleRadius=scale, outerCutoffRadius=10 * scale
        )

        def step() -> np.ndarray:
            x = start[:, :3] + STEP / 2 * start[:, 3:]
            own = agama.Potential(
                type="Multipole",
                particles=(x - centre[:3], particles.mass),
                symmetry="Reflection",
                lmax=4,
                mmax=4,
                rmin=0.1,
                rmax=100,
            )
            return STEP * (
                own.force(x - centre[:3]) + galaxy.force(x) + cloud.force(x - lmc[:3]) - cloud.force(-lmc[:3])
            )

        with agama.setNumThreads(1):
            theirs, kicks = timed(step, 3)
        agree(
            np.median(np.linalg.norm(mine[:, 3:] - start[:, 3:] - kicks, axis=1) / np.linalg.norm(kicks, axis=1))
            < 0.02,
            "the kicks",
        )
    yield race(
        "Simulator: one step of 200,000 particles, one core",
        seconds,
        {"Agama": theirs},
        3,
        f", {0.2 / seconds:.1f} million particle-steps/s",
    )
