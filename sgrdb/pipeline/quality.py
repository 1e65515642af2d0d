"""The quality cuts, each star's best spectrum, and the partitions that later stages work on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from sgrdb.engine.graph import step
from sgrdb.engine.jobs import Job, Part, paths
from sgrdb.engine.store import Facts
from sgrdb.io.catalogues.matching import find_identities, refuse_scattered_ids
from sgrdb.io.database import cuts_in, session, sql, with_reason
from sgrdb.pipeline.distances import DistanceJoin, check_join, distance_join, with_distances
from sgrdb.pipeline.ingestion import Catalogues, shared_columns
from sgrdb.pipeline.run import BySurvey, Run
from sgrdb.project.settings import Quality
from sgrdb.project.surveys import merged, placed_ids, sound_cuts

_LIGHT_STARS = 20  # that need no orbit count as one that does


@dataclass
class Stars:
    """Each survey's stars, one row for each, whether or not they pass the cuts so far."""

    files: BySurvey
    counts: dict[str, int]
    applies: dict[str, dict[str, bool]]  # for each survey, whether it has the columns that a cut needs
    max_mh: dict[str, float | None]  # and the [M/H] at which it, or its distances, are said to have been cut


@step
def cut_on_quality(run: Run, matched: BySurvey, catalogues: Catalogues, astrometry: dict[str, list[Job]]) -> Stars:
    """Flag poor astrometry, distances and metallicities, and keep one spectrum of each star."""
    settings, jobs = run.settings, {}
    applies = {survey: _applicable_cuts(catalogues, survey, astrometry[survey]) for survey in matched}
    for survey, bands in matched.items():
        join = distance_join(catalogues, survey, "source_id", "position")
        jobs[survey] = run.job(quality, survey)(
            survey, bands, join, settings.quality, applies[survey], catalogues.links[survey].ids_are_keys,
            settings.match.radius, settings.compute.partition_rows, settings.orbit_distance,
        )  # fmt: skip
        run.funnel.add(survey, [jobs[survey]], applies[survey])
    files = {name: [job / f"stars-{i}.parquet" for i in range(job.facts["partitions"])] for name, job in jobs.items()}
    counts = {survey: job.facts["stars"] for survey, job in jobs.items()}
    return Stars(files, counts, applies, {survey: _stated_cut(catalogues, survey) for survey in matched})


def _stated_cut(catalogues: Catalogues, survey: str) -> float | None:
    sources = (catalogues.settings.sources[name] for name in (survey, catalogues.links[survey].distances) if name)
    return min((source.max_mh for source in sources if source.max_mh is not None), default=None)


def _applicable_cuts(catalogues: Catalogues, survey: str, astrometry: list[Job]) -> dict[str, bool]:
    """A cut on a column that a survey's sources do not have at all is skipped."""
    links, own = catalogues.links[survey], catalogues.columns(survey)
    motion = shared_columns(astrometry) if astrometry else own
    distances = catalogues.columns(links.distances) if links.distances else []
    surveyed: str | None = next((name for name in ("mh_survey", "feh") if name in own), None)
    adopted = distances if "mh" in distances else own if "mh" in own else None
    surveyed = surveyed or ("mh" if adopted is distances and "mh" in own else None)
    has_error = "mh_error" in adopted if adopted else f"{surveyed}_error" in own
    return {
        "same_source": links.comparable_ids and "source_id" in distances and links.key == "survey_id",
        "ruwe": "ruwe" in motion,
        "parallax": "parallax" in motion,
        "metal_poor": bool(adopted or surveyed),
        "mh_error": has_error,
        "mh_agreement": bool(adopted) and has_error and f"{surveyed}_error" in own,
    }


def quality(
    folder: Path,
    survey: str,
    matched: list[Part],
    distances: DistanceJoin | None,
    cuts: Quality,
    applies: dict[str, bool],
    ids_are_keys: bool,
    radius: float,
    partition_rows: int,
    orbit_distance: float,
) -> Facts:
    values = cuts.model_dump() | {f"use_{cut}": use for cut, use in applies.items()} | (distances or {})
    with session(folder, bands=paths(matched)) as db:
        joined = with_distances(db, "FROM bands", "bands", distances)
        query = f"WITH rows AS ({joined}), usable AS ({with_reason('usable.sql')}) {with_reason('quality.sql')}"
        db.write(folder / "judged.parquet", query, **values)
        db.view("judged", [folder / "judged.parquet"])
        sound = sound_cuts("usable.sql", "quality.sql")
        check_join(db, "judged", distances, sound)
        refuse_scattered_ids(db, placed_ids("judged", "source_id", sound), f"[sources.{survey}] source_id", radius)
        find_identities(db, "judged", radius)
        db.table("repeats", sql("best_spectra.sql"), sound=sound)
        db.view(
            "outcomes",
            "SELECT coalesce(reason, if(NOT is_best, 'best_spectrum', NULL)) AS reason FROM judged "
            "LEFT JOIN repeats USING (spectrum)",
        )
        reasons = db.reasons("outcomes")
        query = merged(sql("survey_stars.sql"), "SELECT spectrum, NULL::BIGINT AS star, borrowed FROM repeats")
        # The order makes the partitions reproducible.
        stars = db.rows(f"{query} ORDER BY spectrum", ids_are_keys=ids_are_keys).to_arrow_reader(partition_rows)
        sizes = []
        for number, part in enumerate(_partitions(stars, partition_rows, orbit_distance)):
            pq.write_table(part, folder / f"stars-{number}.parquet", use_dictionary=["reason"])
            sizes.append(len(part))
    return {
        "partitions": len(sizes),
        "stars": sum(sizes),
        "steps": [*cuts_in("usable.sql"), *cuts_in("quality.sql"), "best_spectrum"],
        "reasons": reasons,
    }


def _partitions(stars: pa.RecordBatchReader, rows: int, orbit_distance: float) -> Iterator[pa.Table]:
    """At least one. A star that needs no orbit is little work, so more of those go into each."""
    held, work = list[pa.RecordBatch](), 0.0
    for batch in stars:
        is_far = pc.and_(batch["pass_vlos"], pc.greater(batch["distance"], orbit_distance))
        cost = max(pc.sum(is_far, min_count=0).as_py(), len(batch) / _LIGHT_STARS)
        if held and work + cost > rows:
            yield pa.Table.from_batches(held)
            held, work = [], 0.0
        held.append(batch)
        work += cost
    yield pa.Table.from_batches(held, stars.schema)
