"""Which row stands for a star that several surveys have."""

from pathlib import Path

from sgrdb.engine.graph import overlapping_step
from sgrdb.engine.jobs import Part
from sgrdb.engine.store import Facts
from sgrdb.io.catalogues.matching import find_identities, refuse_scattered_ids
from sgrdb.io.database import cuts_in, parquet_scan, session, sql
from sgrdb.pipeline.quality import Stars
from sgrdb.pipeline.run import BySurvey, Run, as_relation
from sgrdb.project.surveys import merged, placed_ids, sound_cuts

_MERGES = "merges.parquet"


@overlapping_step
def find_duplicates(run: Run, members: Stars) -> Part:
    """List the rows that give way to another survey's row of the same star."""
    job = run.job(duplicates)(members.files, run.settings.match.radius)
    run.funnel.add("all", [job])
    run.publishes("duplicates", duplicate_rows=[job.rows], merges=[job / _MERGES])
    return job.rows


def papers_cuts() -> list[str]:
    return sound_cuts("usable.sql", "quality.sql", "membership.sql")


def merged_stars(stars: BySurvey, duplicates: Part) -> str:
    """Every survey's rows, where a kept row that lacks a metallicity has that of a row that gave way."""
    return merged(as_relation(stars), f"FROM {parquet_scan([duplicates.path.with_name(_MERGES)])}")


def duplicates(folder: Path, stars: BySurvey, radius: float) -> Facts:
    with session(folder, survey_stars=as_relation(stars)) as db:
        # A row whose key is not its Gaia id has none, or one of another release, and is matched by position.
        keyed = "SELECT spectrum, if(star > 0, star, NULL) AS source_id, ra, dec, reason FROM survey_stars"
        db.view("keyed", f"{keyed} WHERE {len(stars) > 1}")  # one survey has each of its stars once
        ids = placed_ids("keyed", "source_id", papers_cuts())
        refuse_scattered_ids(db, ids, f"The source_id of {', '.join(stars)}", radius)
        find_identities(db, "keyed", radius)
        db.table("merges", sql("duplicates.sql"), membership_steps=cuts_in("membership.sql"), sound=papers_cuts())
        db.write(folder / _MERGES, "FROM merges ORDER BY spectrum")
        db.view("duplicates", "SELECT spectrum FROM merges WHERE NOT is_kept")
        db.write(folder / "rows.parquet", "FROM duplicates ORDER BY spectrum")
        counts = "SELECT count(*), count(*) FILTER (spectrum IN (FROM duplicates)) FROM survey_stars WHERE is_member"
        ((members, repeated),) = db.run(counts).fetchall()
    return {"rows": members, "steps": ["counted_once"], "reasons": {"counted_once": repeated}}
