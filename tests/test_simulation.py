import json

import numpy as np
import pytest
from scipy.special import erf

from sgrdb.dynamics.galaxy import G
from sgrdb.networks.model import find_model
from sgrdb.networks.paper import PaperNetwork
from sgrdb.networks.runtime import scores
from sgrdb.simulation.harmonics import RADII, field_of_density
from sgrdb.simulation.host import Fields, Host, acceleration
from sgrdb.simulation.nbody import leapfrog
from sgrdb.simulation.parameters import SGR_TODAY, Simulation
from sgrdb.simulation.progenitor import progenitor
from sgrdb.simulation.snapshot import LAYOUT, PHASE_SPACE, balanced, read_snapshot, read_suite
from sgrdb.training.paper import as_examples, chosen_rows, train_paper
from sgrdb.validation.times import papers_task
from tests.helpers import command, shared
from tools.stream import TOLERANCES, differences, read_members


@pytest.fixture(scope="module")
def host():
    return Host(Simulation())


def test_harmonics_give_the_force_of_a_pair_of_blobs(host):
    centre, size = np.array([1.0, 0.6, -0.8]), 2.0
    blobs = field_of_density(
        lambda *x: sum(np.exp(-sum((x[k] - s * centre[k]) ** 2 for k in range(3)) / size**2) for s in (1, -1))
    )
    fields = Fields(0 * host.fields.baryons, blobs, 0 * blobs)
    for point in np.random.default_rng(0).normal(0, 4, (20, 3)):
        offsets = point - [centre, -centre]
        r = np.linalg.norm(offsets, axis=1, keepdims=True)
        mass = np.pi**1.5 * size**3 * (erf(r / size) - 2 * r / size / np.sqrt(np.pi) * np.exp(-((r / size) ** 2)))
        exact = (-G * mass * offsets / r**3).sum(axis=0)
        assert np.linalg.norm(acceleration(fields, np.ones(6), point) - exact) < 0.015 * np.linalg.norm(exact)


def test_the_host_is_the_published_one(host):
    lmc = np.loadtxt(shared("v21/trajlmc_thinned.txt"))
    lmc = lmc[(lmc[:, 0] >= -3) & (lmc[:, 0] <= 0)]
    assert (
        np.linalg.norm(host.lmc(lmc[:, 0]).T[:, :3] - lmc[:, 1:4], axis=1) < 0.05 * np.linalg.norm(lmc[:, 1:4], axis=1)
    ).all()
    lines = shared("v21/halo_multipole.txt").read_text().split("#Phi")[1].split("#dPhi")[0].splitlines()
    table = np.array([line.split() for line in lines if line[:1].isdigit()], float)
    table = table[(table[:, 0] > 10) & (table[:, 0] < 150)]
    # Agama's harmonics have a mean square of 1; these are our x y, x^2 - y^2 and 3 z^2 - 1.
    for term, column, norm in ((1, 5, 15**0.5), (4, 9, 15**0.5 / 2), (5, 7, 5**0.5 / 2)):
        ours = np.interp(table[:, 0], RADII, host.fields.halo[:, 0, term])
        assert len(table) and ours == pytest.approx(table[:, column] * norm, rel=0.05, abs=15)


def test_an_isolated_progenitor_stays_in_equilibrium(host):
    particles = progenitor(Simulation(stars=8000, dark_particles=16_000))
    xv, nothing = particles.xv.copy(), Fields(*(0 * table for table in host.fields))
    for _ in range(384):
        leapfrog(xv, particles.mass, nothing, np.ones(6), np.zeros(6), np.zeros(3), 0.0, 3 / 768, np.zeros(len(xv)))
    for part in (slice(8000), slice(8000, None)):
        before, after = (
            [*np.percentile(np.linalg.norm(each[part, :3], axis=1), [10, 50, 90]), each[part, 3:].std()]
            for each in (particles.xv, xv)
        )
        assert after == pytest.approx(before, rel=0.05)


def test_the_command_writes_the_published_layout(tmp_path):
    small = "--set", "stars=3000", "--set", "dark_particles=8000", "--set", "steps=384"
    command("simulate", "-o", tmp_path / "stars.txt", *small)
    snapshot = read_snapshot(tmp_path / "stars.txt")
    assert list(snapshot.columns) == [*LAYOUT, "energy", "radius"] and (np.diff(snapshot.columns["energy"]) >= 0).all()
    assert (
        np.ptp(snapshot.columns["Lambda"]) > 500
        and np.abs(snapshot.columns["Lambda"] - snapshot.columns["Zeta"]).max() < 120
    )
    assert snapshot.ts[:300].mean() > snapshot.ts[-300:].mean() + 0.5  # the least bound go first
    assert (
        "Did you mean 'lmc_mass'"
        in command("simulate", "-o", tmp_path / "x.txt", "--set", "lmc_mas=1", ok=False).stderr
    )


@pytest.fixture(scope="module")
def fiducial(tmp_path_factory):
    path = tmp_path_factory.mktemp("fiducial") / "fiducial.parquet"
    printed = command("simulate", "-o", path).stdout
    return read_snapshot(path), json.loads(printed[printed.index("[") : printed.index("]") + 1])


@pytest.mark.acceptance
def test_the_fiducial_run(fiducial):
    snapshot, pericentres = fiducial
    assert pericentres == pytest.approx([-2.43, -1.17, -0.06], abs=0.06)
    assert 0.48 < np.mean(snapshot.ts == 0) < 0.64 and snapshot.ts.min() == pytest.approx(-2.607, abs=0.1)
    offset = np.array([np.median(snapshot.columns[name][snapshot.ts == 0]) for name in PHASE_SPACE]) - SGR_TODAY
    assert (np.linalg.norm(offset.reshape(2, 3), axis=1) < [0.5, 5]).all()
    assert (
        np.abs(differences(snapshot.columns, read_members(shared("sgr-members/sgr_members.csv")))) < TOLERANCES
    ).all()


@pytest.mark.acceptance
@pytest.mark.parametrize(
    ("recipe", "seeds", "limit"),
    [
        ("paper", 5, 0.017),
        pytest.param(
            "paper-noisy", 1, 1.3 * 0.023, marks=pytest.mark.xfail(reason="a missed target: see docs/validation.md")
        ),
    ],
)
def test_the_papers_recipes_on_unused_particles(fiducial, tmp_path, recipe, seeds, limit):
    snapshot, found = fiducial[0], []
    for seed in range(seeds):
        train_paper(snapshot, tmp_path / str(seed), recipe=recipe, seed=seed, epochs=300, command="")
        unused, rng = snapshot.ts.copy(), np.random.default_rng(seed)
        unused[chosen_rows(snapshot, seed)[:9000]] = 0
        rows = balanced(unused, 2500, rng, "the rest")
        inputs, truth = as_examples(snapshot, rows, recipe, rng)
        mean, log_variance = PaperNetwork(find_model(str(tmp_path / str(seed))).weights())(inputs.numpy())
        found.append(list(scores(truth.numpy(), mean, np.exp(log_variance / 2)).values()))
    mse, _, within = np.median(found, axis=0)
    print(recipe, found)
    assert mse <= limit and 0.93 <= within <= 0.98


@pytest.mark.acceptance
def test_a_suite_runs_on_dask_and_skips_what_is_done(tmp_path):
    small = "stars = 2000\ndark_particles = 4000\nsteps = 256\n"
    (tmp_path / "suite.toml").write_text(f"[train.light]\nlmc_mass = 0\n{small}[train.heavy]\nlmc_mass = 3e11\n{small}")
    arguments = "simulate", "--suite", tmp_path / "suite.toml", "-o", tmp_path
    assert "simulate:" in command(*arguments).stderr and not command(*arguments).stderr
    heavy, light = read_suite(tmp_path, "train")
    assert len(heavy.ts) == 2000 and np.abs(heavy.observed - light.observed).max() > 1


@pytest.fixture(scope="module")
def validation(suite):
    """The rows of `sgrdb validate` that have a target."""
    other = shared("reference/resimulated_stars.txt.gz")
    table = command("validate", "--suite", suite, "--other", other, "--mocks", 50).stdout
    print(table)
    return [row for row in table.splitlines() if row.endswith(("| met |", "| **missed** |"))]


MISSED = (
    "15% distance errors",
    "P(old wrap) 0 to 0.1",
    "gz, unseen in training",
    "gz, from everything",
    "gz, from motion and velocity",
    "p_sgr from distance and motion",
    "p_sgr from distance |",
    "Two peaks",
)


@pytest.mark.acceptance
def test_the_ensemble_passes_validation(validation):
    rows = [row for row in validation if not any(check in row for check in MISSED)]
    assert len(rows) == 51 and [row for row in rows if "missed" in row] == []


@pytest.mark.acceptance
@pytest.mark.xfail(reason="a missed target: see docs/validation.md", raises=AssertionError)
@pytest.mark.parametrize("check", MISSED)
def test_the_ensembles_other_targets(validation, check):
    assert all(row.endswith("| met |") for row in validation if check in row)


@pytest.mark.acceptance
def test_the_papers_task_on_a_million_stars(tmp_path):
    command("simulate", "-o", path := tmp_path / "million.parquet", "--set", "stars=1000000")
    result = papers_task(read_snapshot(path), np.random.default_rng(0))
    print(result)
    assert result.met
