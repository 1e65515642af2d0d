"""The gradient of any table, with no project."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from sgrdb.common.errors import SgrdbError
from sgrdb.common.schema import validate
from sgrdb.common.threads import limited
from sgrdb.fits.mixture.density import published
from sgrdb.fits.settings import Against, Request, Sampling, column_for
from sgrdb.io.database import session, sql
from sgrdb.io.tables.arrays import side_by_side
from sgrdb.networks.model import Model, find_model
from sgrdb.pipeline.annotation import annotate
from sgrdb.pipeline.gradient import fit_sample
from sgrdb.pipeline.prediction import staged_rows
from sgrdb.pipeline.samples import about_source, cut_for_fit, fit_cuts, sources_table, stated_limit
from sgrdb.pipeline.trends import measured_as_fitted
from sgrdb.project.fitted import GradientFit
from sgrdb.project.settings import Settings

_UNCORRECTED = dict.fromkeys(["vlos_offset", "vlos_error_floor", "distance_error_floor", "mh_error_floor"], 0.0)


def fit_gradient(
    table: Any,
    quantity: str = "mh",
    *,
    against: Against = "ts",
    model: str | os.PathLike[str] | None = None,
    max_mh: float | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> GradientFit:
    """The slope of a quantity against stripping time, binding-energy rank or initial radius, among a table's Sgr stars.

    `table` is anything that `predict` takes or returns, and `model`, `columns`, `units` and `settings` are as there.
    `quantity` names a column, whose errors are in `NAME_error` if there is one. `max_mh` states the [M/H] at which the
    table was cut beforehand; a sharp cut is noticed without it.
    """
    chosen = validate(Settings, dict(settings or {}), "settings")
    found = find_model(str(model or chosen.stripping.model))
    if against not in (possible := found.variables):
        raise SgrdbError(f"against={against!r}: the model '{found.name}' can fit against {' or '.join(possible)}.")
    stars = judged_stars(staged_rows(table, columns=columns, units=units, extra=[quantity]), found, chosen)
    return fit_stars(stars, found, chosen, quantity, against, max_mh)


def judged_stars(rows: pa.Table, model: Model, settings: Settings) -> pa.Table:
    """Staged rows, numbered by `spectrum`, with their total metallicity and the results of `predict`."""
    results = annotate(rows, model, settings, published()).drop_columns("reason")
    numbered = rows.append_column("spectrum", pa.array(np.arange(len(rows))))
    given = {f"has_{name}": rows[name].null_count < len(rows) for name in ("feh", "mh", "mh_survey")}
    with session(ingested=side_by_side(numbered, results)) as db:
        return db.rows(sql("spectra.sql"), **given, **_UNCORRECTED, distance_scale=1.0).to_arrow_table()


def fit_stars(
    stars: pa.Table,
    model: Model,
    settings: Settings,
    quantity: str = "mh",
    against: Against = "ts",
    max_mh: float | None = None,
) -> GradientFit:
    """The fit to what `judged_stars` gave."""
    sampling, seed = settings.gradient.only(Sampling), settings.draws.seed
    request = Request(sampling=sampling, seed=seed, quantity=column_for(quantity), against=against)
    with limited(None, settings.compute.device):
        sample = _sample(stars, quantity, model, settings, max_mh)
        fit = fit_sample(sample, model, request)
    in_gradient = np.isin(np.arange(len(stars)), sample["spectrum"].to_numpy())
    return GradientFit.of(fit.facts | {"model": model.name}, fit.draws, in_gradient)


def _sample(rows: pa.Table, quantity: str, model: Model, settings: Settings, max_mh: float | None) -> pa.Table:
    """The stars that a project would fit, had it this one source and no cuts on astrometry."""
    with session(stars=rows) as db:
        db.view("measured", measured_as_fitted(quantity, "stars"))
        if len(rows) and not db.run("SELECT count(amount) FROM measured").fetchall()[0][0]:
            raise SgrdbError(
                f"No row of the table has a value of '{quantity}'. "
                f"Say which column holds it, as in columns={{'{quantity}': '...'}}."
            )
        has_error = db.run("SELECT count(mh_error) > 0 FROM stars").fetchall()[0][0]
        mh = db.rows("SELECT mh FROM stars WHERE mh IS NOT NULL").fetchnumpy()["mh"]
        about = about_source(mh, stated_limit(model, settings, max_mh), {"mh_error": has_error, "mh_agreement": False})
        db.view("sources", sources_table([about | {"survey": "table"}]))
        db.table(
            "timed",
            "SELECT *, coalesce(is_member, false) AS passes_cuts, true AS is_sound, spectrum AS star "
            "FROM stars, sources "
            "WHERE reason IS NULL AND (p_sgr IS NOT NULL OR is_member AND distance_error / distance < $limit)",
            limit=settings.quality.max_distance_error,
        )
        cut_for_fit(db, "candidates", model, fit_cuts(settings))
        sample = "FROM candidates" if quantity == "mh" else sql("trend_sample.sql")
        return db.rows(f"FROM (\n{sample}\n) WHERE in_gradient ORDER BY spectrum").to_arrow_table()
