"""`sgrdb explain`: one star's way through every match and cut of a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sgrdb.common.errors import SgrdbError
from sgrdb.engine.store import Store
from sgrdb.fits.posterior import TIME_EDGES
from sgrdb.io.archives.addresses import NotFetchedError
from sgrdb.io.catalogues.mapping import bind
from sgrdb.io.database import Session, session
from sgrdb.io.sources import Source
from sgrdb.io.tables.formats import open_table
from sgrdb.project.folder import Project, Record
from sgrdb.project.inputs import Inputs
from sgrdb.project.published import define_tables, stored
from sgrdb.project.surveys import numbered_spectra

Row = dict[str, Any]

# Each cut's value and threshold: the row's columns and the run's settings fill them in.
_CUTS = {
    "proper_motion": ("{pmra} +/- {pmra_error}, {pmdec} +/- {pmdec_error} mas/yr", "valid"),
    "vlos": ("{vlos} +/- {vlos_error} km/s", "valid"),
    "distance": ("{distance} +/- {distance_error} kpc", "valid"),
    "same_source": ("{distance_source_id}", "the matched Gaia id"),
    "ruwe": ("{ruwe}", "<= {quality[max_ruwe]:g}"),
    "parallax": ("{parallax} mas", "> {quality[min_parallax]:g}"),
    "metal_poor": ("[M/H] {mh}", "< {quality[max_mh]:g}"),
    "distance_error": ("{relative_error} of the distance", "< {quality[max_distance_error]:g}"),
    "far": ("{distance} kpc", "> {membership[min_distance]:g}"),
    "polar": ("J_z {jz}, J_r {jr}; {unbound_fraction} of draws unbound", "J_z > {membership[min_jz_over_jr]:g} J_r"),
    "ly": ("{ly} kpc km/s", "{membership[ly][0]:g} to {membership[ly][1]:g}"),
    "lz": ("{lz} kpc km/s", "{membership[lz][0]:g} to {membership[lz][1]:g}"),
    "probable": ("p_sgr {p_sgr}", "> 0.5"),
    "source_cuts": ("{pass_source_cuts}", "its source's own cuts"),
    "below_limit": ("[M/H] {mh}", "<= {mh_max}"),
    "metallicity": ("[M/H] {mh}", "valid"),
    "mh_error": ("{mh_error}; the survey's {mh_survey_error}", "< {gradient[max_mh_error]:g}"),
    "mh_agreement": ("{mh} against the survey's {mh_survey}", "within {gradient[max_mh_tension]:g} sigma"),
    "ts_error": ("{ts_error} Gyr", "< {gradient[max_ts_error]:g}"),
    "ts_range": ("{ts} Gyr", "{earliest} to 0"),
    "like_training": ("is_outlier {is_outlier}", "False"),
}
_EARLY_STEPS = {
    "position": "it has no valid position",
    "prefilter": "it lacks a velocity or a distance, or lies too near, so it was not looked up in Gaia",
}


def explain(project: Project, name: str, number: int | None) -> str:
    run, store = project.run(number), Store(project.private)
    name, lines = name.strip().removeprefix("Gaia DR3 ").removeprefix("Gaia EDR3 "), list[str]()
    with session() as db:
        define_tables(db, store, run, [], "VIEW")
        indices = range(len(run["surveys"]))
        for index in indices:
            _define_survey(db, store, run, index)
        named = " UNION ".join(f"SELECT source_id FROM judged_{i} WHERE survey_id = $name" for i in indices)
        ids = [
            each
            for (each,) in db.run(
                f"{named} UNION SELECT try_cast($id AS BIGINT)",
                name=name,
                id=name if name.lstrip("-").isdigit() else None,
            ).fetchall()
            if each
        ]
        for index in indices:
            for row in _spectra(db, index, name, ids):
                lines += ["", *_story(db, project, run, index, row)]
    if not lines:
        raise SgrdbError(f"No spectrum in run {run['run']} has the survey id '{name}', or is matched to that Gaia id.")
    return "\n".join([f"{name} in run {run['run']}{' (MOCK data)' if run['settings']['mock'] else ''}", *lines])


def _define_survey(db: Session, store: Store, run: Record, index: int) -> None:
    """Views of a survey's spectra: as read, as they went to the crossmatch, and as they came from it."""

    def files(stage: str, source: str, name: str) -> list[Path]:
        return stored(store, [f"{key}/{name}.parquet" for owner, key in run["outputs"][stage] if owner == source])

    survey = run["surveys"][index]
    db.view(f"ingested_{index}", numbered_spectra(files("ingest", survey, "rows")))
    db.view(f"candidates_{index}", files("candidates", survey, "spectra"))
    db.view(f"judged_{index}", files("quality", survey, "judged"))
    distances = run.get("distances_by_id", {}).get(survey)
    joined = f"SELECT survey_id, distance_source_id AS source_id FROM candidates_{index}"
    db.view(f"distances_{index}", files("ingest", distances, "rows") if distances else joined)


def _rows(db: Session, query: str, **values: Any) -> list[Row]:
    return db.rows(query, **values).to_arrow_table().to_pylist()


def _spectra(db: Session, index: int, name: str, ids: list[int]) -> Iterator[Row]:
    """Each spectrum, with all that later stages have added to it."""
    matched = f"SELECT spectrum FROM judged_{index} WHERE list_contains($ids, source_id)"
    keyed = f"SELECT spectrum - {index << 52} FROM survey_stars WHERE list_contains($ids, star)"
    named = f"SELECT $name UNION SELECT survey_id FROM distances_{index} WHERE list_contains($ids, source_id)"
    where = f"survey_id IN ({named}) OR spectrum IN ({matched} UNION {keyed})"
    for row in _rows(db, f"FROM ingested_{index} WHERE {where} ORDER BY spectrum", name=name, ids=ids or [0]):
        # Only the prefilter keeps a row that has passed so far from being a candidate.
        row |= {"key": row["spectrum"] + (index << 52), "reason": row["reason"] or "prefilter"}
        for query in (
            f"FROM candidates_{index} WHERE spectrum = $spectrum",
            f"FROM judged_{index} WHERE spectrum = $spectrum",
            "SELECT * EXCLUDE (spectrum) FROM survey_stars WHERE spectrum = $key",
        ):
            row |= next(iter(_rows(db, query, spectrum=row["spectrum"], key=row["key"])), {})
        yield row


def _story(db: Session, project: Project, run: Record, index: int, row: Row) -> Iterator[str]:
    survey, settings = run["surveys"][index], run["settings"]
    file = [each for each in run["sources"] if each["source"] == survey][row["spectrum"] >> 32]
    yield (
        f"{survey}: spectrum {row['survey_id'] or 'without an id'}, data row "
        f"{row['spectrum'] % 2**32 + 1} of {file['address']}"
    )
    yield from _survey_cuts(project, run, survey, file, row)
    if "separation" not in row:
        unmatched = f"no Gaia source lies within {settings['match']['radius']:g} arcsec"
        failed = _EARLY_STEPS.get(row["reason"], f"it fails '{row['reason']}'")
        yield f"  OUT: {failed if row['reason'] else unmatched}."
        return
    if row["separation"] is not None:
        value = f"Gaia {row['source_id']} at {row['separation']:.3f} arcsec, of {row['n_candidates']} candidate(s)"
        yield _line("matched", value, f"<= {settings['match']['radius']:g}", True)
    row["relative_error"] = row["distance_error"] / row["distance"] if row["pass_distance"] else None
    yield from _cuts(row, settings)
    if "is_member" not in row:
        failed = f"it fails '{row['reason']}', and " if row["reason"] else ""
        yield f"  OUT: {failed}another spectrum of this star is the survey's best."
        return
    yield "  MEMBER." if row["is_member"] else f"  OUT: it fails '{row['reason']}'."
    if _rows(db, "FROM duplicate_rows WHERE spectrum = $key", key=row["key"]):
        yield "  Another survey's row stands for this star in the combined sample."
    for found in _rows(
        db,
        "SELECT p_sgr, p_mixture, in_mixture_sample FROM classified FULL JOIN momenta USING (spectrum) "
        "WHERE spectrum = $key",
        key=row["key"],
    ):
        yield "  " + ", ".join(f"{name} {_shown(value)}" for name, value in found.items())
    for timed in _rows(db, "FROM timed WHERE spectrum = $key ORDER BY model", key=row["key"]):
        yield "  {model}: ts {ts} +/- {ts_error} Gyr, 68% from {ts_p16} to {ts_p84}".format(
            **{k: _shown(v) for k, v in timed.items()}
        )
        yield from _histogram(timed["ts_posterior"]) if timed["ts_posterior"] else ()
        applied = {key: value for key, value in timed.items() if value is not None or not key.startswith("pass_")}
        yield from _cuts(applied | {"earliest": run["models"][timed["model"]]["earliest_stripping"]}, settings)
        yield (
            "    It enters this model's fit."
            if timed["in_gradient"]
            else f"    It is out of this model's fit: '{timed['reason']}'."
        )


def _shown(value: Any) -> str:
    return "missing" if value is None else f"{value:.5g}" if isinstance(value, float) else str(value)


def _line(cut: str, value: str, threshold: str, passes: bool | None) -> str:
    outcome = {True: "pass", False: "FAIL", None: "not applied"}[passes]
    return f"    {outcome:<12}{cut:<16}{value}   (needs {threshold})"


def _cuts(row: Row, settings: Row) -> Iterator[str]:
    shown = {name: _shown(value) for name, value in row.items()}
    for cut, texts in _CUTS.items():
        if f"pass_{cut}" in row:
            value, threshold = (text.format_map(settings | shown) for text in texts)
            yield _line(cut, value, threshold, row[f"pass_{cut}"])


def _survey_cuts(project: Project, run: Record, survey: str, file: Row, row: Row) -> Iterator[str]:
    """Their values are in the source's own file, which is read again if it is still the same."""
    steps = [step["step"] for step in run["funnel"] if step["source"] == survey]
    reading = Source.model_validate(run["settings"]["sources"][survey]).reading
    cuts = {name: (text, "") for layout in reading.layouts[::-1] for name, text in layout.cuts.items() if name in steps}
    try:
        files = Inputs(project).files(survey) if cuts and survey in project.settings.sources else []
    except SgrdbError, NotFetchedError:
        files = []
    for path in [each.path for each in files if f"xxh128:{each.digest}" == file["checksum"]][:1]:
        reader, position = open_table(path, hdus=reading.hdu), row["spectrum"] % 2**32
        mapping = bind(reader, reading)
        for batch in reader.batches(mapping.needed):
            if position < len(batch):
                for name, term in mapping.cuts.items():
                    values = {column.name: _shown(batch[column.name][position].as_py()) for column in term.columns}
                    cuts[name] = term.text, ", ".join(map(" ".join, values.items()))
                break
            position -= len(batch)
    stopped = steps.index(row["reason"]) if row["reason"] in steps else len(steps)
    for name, (condition, shown) in cuts.items():
        at = steps.index(name)
        yield _line(name, shown or "the file has changed since", condition, at < stopped if at <= stopped else None)


def _histogram(posterior: list[float]) -> Iterator[str]:
    shares = [*np.reshape(posterior[:-1], (-1, 4)).sum(axis=1), posterior[-1]]
    labels = [*(f"{low:.2f} to {low + 0.25:.2f}" for low in TIME_EDGES[:-1:4]), "bound"]
    for label, share in zip(labels, shares, strict=True):
        if share >= 0.005:
            yield f"      {label:>14} {share:5.2f} {'#' * round(40 * share)}"
