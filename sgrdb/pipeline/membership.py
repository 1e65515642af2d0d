"""The four cuts of Limberg et al. 2023."""

from dataclasses import replace
from pathlib import Path

lazy import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from sgrdb.dynamics.settings import Membership
from sgrdb.engine.graph import overlapping_step
from sgrdb.engine.jobs import Part
from sgrdb.engine.store import Facts
from sgrdb.io.database import cuts_in, session, with_reason
from sgrdb.pipeline.quality import Stars
from sgrdb.pipeline.run import BySurvey, Run, by_survey
lazy from sgrdb.io.tables.arrays import side_by_side


@overlapping_step
def select_members(run: Run, stars: Stars, orbits: BySurvey) -> Stars:
    """Flag the members: distant stars on polar orbits, with Sgr's angular momentum."""
    files: BySurvey = {}
    for survey, parts in stars.files.items():
        pairs = zip(parts, orbits[survey], strict=True)
        jobs = [run.job(membership, survey)(part, orbit, run.settings.membership) for part, orbit in pairs]
        run.funnel.add(survey, jobs)
        files |= by_survey(jobs)
    run.publishes("stars", "members", "memberships", survey_stars=files)
    return replace(stars, files=files)


def membership(folder: Path, stars: Part, orbits: Part, cuts: Membership) -> Facts:
    """Only the columns that the cuts read go through SQL."""
    observed, found = stars.read(), orbits.read()
    rows = pc.index_in(observed["spectrum"], found["spectrum"].combine_chunks())
    table = side_by_side(observed, found.drop_columns("spectrum").take(rows))
    read = ["distance", "jr", "jz", "ly", "lz"]
    with session(folder, stars=table.select(["reason", *read])) as db:
        query = (
            f"SELECT * EXCLUDE ({', '.join(read)}), reason IS NULL AS is_member FROM ({with_reason('membership.sql')})"
        )
        db.view("judged", judged := db.rows(query, **cuts.model_dump()).to_arrow_table())
        reasons = db.reasons("judged")
    table = table.set_column(table.schema.get_field_index("reason"), "reason", judged["reason"])
    pq.write_table(
        side_by_side(table, judged.drop_columns("reason")), folder / "rows.parquet", use_dictionary=["reason"]
    )
    return {"steps": cuts_in("membership.sql"), "reasons": reasons}
