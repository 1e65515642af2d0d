"""All that can be said of single stars: their orbits, their memberships and their stripping times."""

import pyarrow as pa
import pyarrow.compute as pc

from sgrdb.common.threads import in_parallel, limited
from sgrdb.dynamics.draws import Observations
from sgrdb.dynamics.orbits import summarise_orbits
from sgrdb.fits.mixture.density import Component, p_mixture
from sgrdb.fits.mixture.momenta import momenta
from sgrdb.io.database import light_session, sql, with_reason
from sgrdb.io.tables.arrays import side_by_side
from sgrdb.networks.columns import spread_over
from sgrdb.networks.model import Model
from sgrdb.project.settings import Settings


def annotate(
    rows: pa.Table, model: Model, settings: Settings, components: list[Component], posterior: bool = False
) -> pa.Table:
    """Results for staged rows, in their order. Where one is NULL, `reason` names what the row lacks.

    An orbit needs all of phase space, and the model says what a stripping time needs.
    """

    def dynamics(stars: Observations) -> pa.Table:
        found = momenta(stars, settings.mixture, settings.draws)
        mixture = pa.table({"p_mixture": p_mixture(found, components), "in_mixture_sample": found["in_mixture_sample"]})
        return side_by_side(summarise_orbits(stars, settings.orbits, settings.draws), mixture)

    with light_session(rows=rows) as db, limited(None, settings.compute.device):
        reasons = db.rows(f"SELECT reason FROM ({with_reason('usable.sql')})").to_arrow_table()
        placed, complete = (each["reason"].is_null().to_numpy() for each in (rows, reasons))
        known = Observations.from_table(rows.filter(placed))
        stars = known[complete[placed]]
        parts, inferred = in_parallel(dynamics, stars.chunks(2048)), model.infer(known, settings.draws)
        db.view("stars", pa.concat_tables(parts).append_column("distance", pa.array(stars.values[:, 2])))
        query = (
            "SELECT * EXCLUDE (distance), list_bool_and([*COLUMNS('^pass_')]) AS is_member FROM "
            f"({sql('membership.sql')})"
        )
        judged = db.rows(query, **settings.membership.model_dump()).to_arrow_table()
    inferred = inferred if posterior else inferred.drop_columns("ts_posterior")
    results = side_by_side(spread_over(complete, judged), spread_over(placed, inferred))
    is_outlier = results["is_outlier"].fill_null(False).to_numpy()
    reasons = pa.table({"reason": pc.if_else(complete & is_outlier, "outlier", reasons["reason"])})
    labels = {"model": model.name, "simulation": model.card.simulation}
    return side_by_side(results, pa.table({name: pa.repeat(text, len(rows)) for name, text in labels.items()}), reasons)
