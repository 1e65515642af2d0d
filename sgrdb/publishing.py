"""The published tables: built from a run's record into sgr.duckdb, or into memory for an earlier run."""

import json
from pathlib import Path

from sgrdb.columns import COLUMNS
from sgrdb.database import Session, literal, parquet_scan, quoted, session, sql
from sgrdb.errors import SgrdbError
from sgrdb.files import atomic
from sgrdb.plan.record import describe, is_published, versions
from sgrdb.plan.state import State
from sgrdb.project import Project, Run, now
from sgrdb.stages.surveys import all_surveys

_STORAGE_VERSION = "v1.0.0"  # so that older DuckDB clients open the file

TABLES = {  # each may read those before it
    "published/stars.sql": "One row per matched star, whether or not it passes the cuts",
    "published/duplicates.sql": "Other surveys' rows of stars that are in `stars`",
    "published/stripping_times.sql": "One row per member and model",
    "published/geometry.sql": "One row per member by the cuts or by the mixture: its place along the stream",
    "published/members.sql": "One row per member, with the default model's stripping time",
    "published/gradient.sql": "One row per model and sample: the fit of [M/H] against stripping time",
    "published/gradient_draws.sql": "The posterior draws of each fit",
    "published/gradient_checks.sql": "One row per robustness check, when [gradient] checks is on",
    "published/mixture.sql": "One row per component of the mixture in angular momentum",
    "published/mixture_draws.sql": "The mixture's posterior draws",
    "published/mixture_members.sql": "One row per star in the mixture's sample",
    "published/memberships.sql": "One row per star with an orbit: the cuts, the network and the mixture compared",
    "published/objects.sql": "One row per cluster or dwarf galaxy, and model",
    "published/funnel.sql": "One row per source and step",
    "published/sources.sql": "One row per input file of this run",
    "published/runs.sql": "One row per run so far",
}
_ALWAYS_VIEWS = ("memberships",)


def publish_state(state: State, timings: dict[str, float]) -> Run:
    """Publish a finished state as a new run, unless it is the last one."""
    project, runs = state.project, state.project.runs()
    if is_published(state):
        return runs[-1]
    number = runs[-1]["run"] + 1 if runs else 1
    run = describe(state) | {"run": number, "finished": now(), "versions": versions(), "timings": timings}
    _swap_in(project, run)
    project.record(run | {"database": state.store.digest_of(project.database)})
    return run


def _swap_in(project: Project, run: Run) -> None:
    """Whoever has the old sgr.duckdb open keeps it, whole."""
    with atomic(project.database, within=project.private) as scratch, session(project.private) as db:
        db.run(f"ATTACH {literal(scratch)} AS published (STORAGE_VERSION '{_STORAGE_VERSION}')")
        db.run("USE published")
        define_tables(db, project, run, "TABLE")
        db.run("USE memory; CHECKPOINT published; DETACH published")


def define_tables(db: Session, project: Project, run: Run, kind: str) -> None:
    """Create the run's tables, as a `kind` of TABLE or VIEW."""

    def stored(names: list[str]) -> list[Path]:
        files = [project.private / "store" / name for name in names]
        if lost := [path for path in files if not path.exists()]:
            raise SgrdbError(f"Run {run['run']} needs {lost[0]}, which is gone. Restore it from a copy.")
        return files

    for name, parts in run["by_survey"].items():
        db.view(name, all_surveys({survey: stored(names) for survey, names in parts.items()}))
    for name, files in run["files"].items():
        db.view(name, stored(files))
    draws = (
        f"SELECT {literal(model)} AS model, {literal(sample)} AS sample, * FROM {parquet_scan(stored([file]))}"
        for model, sample, file in run["draws"]
    )
    db.view("all_draws", " UNION ALL ".join(draws))
    history = [*(earlier for earlier in project.runs() if earlier["run"] < run["run"]), run]
    keys = ("run", "finished", "settings", "models", "sources", "versions", "timings")
    document = run | {
        "runs": [{key: each[key] for key in keys} for each in history],
        "model": next(iter(run["models"])),
    }
    db.table("record", "SELECT $text::JSON AS record", text=json.dumps(document))
    db.view("fits", sql("published/fits.sql"))
    mock = "MOCK data. " if run["settings"]["mock"] else ""
    for file, about in TABLES.items():
        name = Path(file).stem
        made = "VIEW" if name in _ALWAYS_VIEWS else kind
        db.run(f"CREATE {made} {name} AS {sql(file)}")
        db.run(f"COMMENT ON {made} {name} IS {literal(mock + about)}")
        for column in db.connection.table(name).columns:
            unit, meaning, _ = COLUMNS[column]
            comment = literal(f"{meaning} [{unit}]" if unit else meaning)
            db.run(f"COMMENT ON COLUMN {name}.{quoted(column)} IS {comment}")
    db.run(sql("published/cone.sql"))
    for name, files in run["tables"].items():
        if db.run("FROM information_schema.tables WHERE table_name = $name", name=name).fetchall():
            raise SgrdbError(f"[tables] '{name}' is the name of one of sgrdb's own tables. Choose another.")
        db.run(f"CREATE {kind} {quoted(name)} AS FROM {parquet_scan(stored(files))}")
        db.run(f"COMMENT ON {kind} {quoted(name)} IS {literal('From ' + run['settings']['tables'][name])}")
