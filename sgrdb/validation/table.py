"""`sgrdb validate`: an ensemble against simulations that it has never seen."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sgrdb.cluster import dask_client
from sgrdb.dynamics.frames import to_observables
from sgrdb.errors import SgrdbError
from sgrdb.networks.card import Model, find_model
from sgrdb.networks.ensemble import Ensemble
from sgrdb.networks.examples import draw_particles
from sgrdb.networks.inference import infer, loaded
from sgrdb.progress import working
from sgrdb.settings import Compute, Draws
from sgrdb.simulation.field import field_stars
from sgrdb.simulation.noise import observe, survey_errors
from sgrdb.simulation.parameters import SUN
from sgrdb.simulation.snapshot import Snapshot, read_snapshot
from sgrdb.simulation.suite import read_suite
from sgrdb.threads import limited
from sgrdb.validation import slopes, times
from sgrdb.validation.mocks import OTHER_SAUSAGE, OTHER_SMOOTH, passes_cuts
from sgrdb.validation.result import Result


def validate(suite: Path, model_name: str, others: tuple[Path, ...], mocks: int) -> Iterator[Result]:
    model, rng = find_model(model_name), np.random.default_rng(0)
    if (card := model.card.ensemble) is None:
        raise SgrdbError(f"'{model_name}' is not an ensemble. Name one, or leave --model out.")
    tests, outside = read_suite(suite, "test"), [read_snapshot(path) for path in others]
    models = {"ensemble": model} | {name: find_model(name) for name in ("paper", "paper-noisy")}
    with working("stripping times"):
        yield from times.errors(models, tests, f"{len(tests)} left-out simulations", rng)
        for snapshot in outside:
            yield from times.errors(models, [snapshot], snapshot.name, rng)
        yield from times.coverage(loaded(Ensemble(card.members), model), card, tests, rng)
        yield _contamination(model, tests, rng)
    yield from _recoveries(model, tests, mocks)
    for snapshot in outside:
        yield times.papers_task(snapshot, rng)


def _contamination(model: Model, snapshots: list[Snapshot], rng: np.random.Generator) -> Result:
    stream = draw_particles(snapshots, 20_000, rng, shares=(0.5, 0.5, 0)).observed
    field = to_observables(field_stars(100_000, rng, OTHER_SMOOTH, OTHER_SAUSAGE)[0], SUN)
    stars = [observe(true, survey_errors(true, rng), rng) for true in (stream, field)]
    completeness, by_cuts = (passes_cuts(each).mean() for each in stars)
    p_stream, p_field = (infer(model, each, Draws())["p_sgr"].to_numpy() for each in stars)
    ratio = np.mean(p_field > np.quantile(p_stream, 1 - completeness)) / by_cuts
    return Result(
        f"Field stars let in by p_sgr, at the cuts' completeness of {completeness:.0%}",
        f"{ratio:.2f} of the cuts'",
        "at most 0.5",
        bool(ratio <= 0.5),
    )


def _on_one_core(*arguments: Any) -> list[tuple[float, float]]:
    with limited(1):
        return slopes.recovered(*arguments)


def _recoveries(model: Model, snapshots: list[Snapshot], mocks: int) -> Iterator[Result]:
    cases = [(0, 0, mocks), (0.15, 0, mocks), (0.3, 0, mocks), (0.3, 0.5, mocks // 6), (0.3, -0.5, mocks // 6)]
    with dask_client(Compute()) as client, working("injected slopes", len(cases)) as advance:
        placed = client.scatter(snapshots, hash=False)
        futures = [
            [
                client.submit(_on_one_core, model, snapshot, slope, len(share), correlation, 100 * case + k)
                for k, (snapshot, share) in enumerate(
                    zip(placed, np.array_split(range(max(count, 1)), len(placed)), strict=True)
                )
            ]
            for case, (slope, correlation, count) in enumerate(cases)
        ]
        for (slope, correlation, _), parts in zip(cases, futures, strict=True):
            yield slopes.recovery(slope, correlation, np.array([fit for part in client.gather(parts) for fit in part]))
            advance(1)
