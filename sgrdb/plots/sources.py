"""A project or a user's table, as the results that a figure is drawn from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Protocol

import duckdb
import numpy as np
import pyarrow as pa
from matplotlib import pyplot
from matplotlib.figure import Figure

from sgrdb.common.errors import SgrdbError, suggest
from sgrdb.io.database import Session, session
from sgrdb.networks.model import find_model
from sgrdb.pipeline.fitting import fit_stars, judged_stars
from sgrdb.pipeline.prediction import staged_rows
from sgrdb.project.folder import Project, Record
from sgrdb.project.queries import connect
from sgrdb.project.settings import Settings, Stripping
from sgrdb.report.contents import Drawing
from sgrdb.report.results import Results

_FITTED = ("gradient", "corner")


class Plot(Protocol):
    def __call__(self, source: Any, *, ax: Any = None, model: str | None = None, run: int | None = None) -> Figure: ...


def public(draw: Drawing) -> Plot:
    def plot(source: Any, *, ax: Any = None, model: str | None = None, run: int | None = None) -> Figure:
        is_project = isinstance(source, str | os.PathLike) and not Path(source).is_file()
        with _of_project(source, model, run) if is_project else _of_table(source, model, draw) as results:
            try:
                grid = draw(replace(results, axes=ax, new_figure=_shown_figure))
            except duckdb.CatalogException:
                if is_project:
                    raise SgrdbError(f"That run of {source} lacks this figure's tables. Use `sgrdb run`.") from None
                raise SgrdbError(
                    f"The figure '{draw.__name__}' needs a project, not a table. Give its folder."
                ) from None
        return grid.flat[0].get_figure(root=True)

    plot.__name__, plot.__qualname__, plot.__doc__ = draw.__name__, draw.__name__, draw.__doc__
    return plot


def _shown_figure(height: float, width: float) -> Figure:
    return pyplot.figure(figsize=(1.2 * width, 1.2 * height), layout="constrained")


@contextmanager
def _of_project(folder: Any, model: str | None, number: int | None) -> Iterator[Results]:
    project = Project(folder)
    run = project.run(number)
    if model is not None and model not in run["models"]:
        raise SgrdbError(f"Run {run['run']} has no model '{model}'. {suggest(model, run['models'])}")
    models = [find_model(name, project.folder) for name in Stripping(**run["settings"]["stripping"]).models]
    with connect(folder, run=run["run"]) as connection:
        yield Results(Session(connection), run, [each for each in models if model in (None, each.name)])


@contextmanager
def _of_table(table: Any, name: str | None, draw: Drawing) -> Iterator[Results]:
    settings = Settings()
    model = find_model(name or settings.stripping.model)
    stars = judged_stars(staged_rows(table), model, settings)
    run: Record = {"settings": settings.model_dump(), "surveys": ["stars"], "fits": [], "models": [model.name]}
    with session(given=stars) as db:
        db.view("stars", "SELECT *, spectrum AS star, 'stars' AS survey FROM given")
        db.view("members", "FROM stars WHERE is_member")
        db.view("stream", "FROM stars WHERE p_sgr > 0.5 AND NOT is_outlier")
        if draw.__name__ in _FITTED:
            fit = fit_stars(stars, model, settings)
            run["fits"] = [asdict(fit) | {"sample": "all"}]
            db.view("fitted", pa.table({"star": np.flatnonzero(fit.in_gradient)}))
            db.view(
                "timed", "SELECT *, true AS in_gradient, true AS is_primary FROM stars SEMI JOIN fitted USING (star)"
            )
            labels = {"model": fit.model, "sample": "all", "status": fit.status}
            count = len(fit.draws["slope"])
            db.view("gradient_draws", pa.table(fit.draws | {k: pa.repeat(v, count) for k, v in labels.items()}))
        yield Results(db, run, [model])
