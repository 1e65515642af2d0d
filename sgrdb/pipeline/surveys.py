"""Each survey as a whole against the stream: its share of Sgr stars, which is their prior, and its distance scale."""

from collections.abc import Callable
from pathlib import Path

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from sgrdb.dynamics.settings import Draws
from sgrdb.engine.graph import overlapping_step
from sgrdb.engine.jobs import Job, Part, paths
from sgrdb.engine.store import Facts
from sgrdb.io.database import session, sql
from sgrdb.networks.card import SHARE_COLUMNS
from sgrdb.pipeline.quality import Stars
from sgrdb.pipeline.run import BySurvey, Run
lazy from sgrdb.dynamics.draws import COLUMNS, Observations
lazy from sgrdb.networks.scale import DistanceScale, subsample
lazy from sgrdb.networks.shares import fit_share, p_sgr


@overlapping_step
def weigh_surveys(run: Run, members: Stars, times: dict[str, BySurvey]) -> dict[str, BySurvey]:
    """Fit each survey's share of Sgr stars and its distance scale. The output is each model's p_sgr with that share."""
    shares = {
        model.name: {
            name: run.job(share, name, model.name, gpu=True)(members.files[name], parts, model.infer)
            for name, parts in times[model.name].items()
        }
        for model in run.models
    }
    classifier, scales = run.classifier, dict[str, Job]()
    for name, parts in members.files.items():
        scales[name] = run.job(scale, name, gpu=True)(parts, classifier.distance_scale)

    def described(name: str) -> Facts:
        applied = run.settings.sources[name].distance_scale
        measured = {column: applied * value for column, value in scales[name].facts.items()}
        about = {"survey": name, "model": classifier.name, "distance_scale_applied": applied}
        return about | shares[classifier.name][name].facts | measured

    classified = {model: {name: [job.rows] for name, job in jobs.items()} for model, jobs in shares.items()}
    run.note("weighed", lambda: list(map(described, run.surveys)))
    run.note("classifier", lambda: classifier.name)
    run.publishes("surveys", classified=classified[classifier.name])
    return classified


def share(
    folder: Path, stars: list[Part], times: list[Part], infer: Callable[[Observations, Draws, bool], pa.Table]
) -> Facts:
    """The share is of all the survey's stars, of which those known to be near are not Sgr's."""
    with session(folder, stars=paths(stars), times=paths(times)) as db:
        count = db.run("SELECT count(*) FROM stars").fetchall()[0][0]
        columns = ", ".join(["spectrum", "p_sgr", "is_outlier", "stands_for", *SHARE_COLUMNS])
        table = db.rows(f"SELECT {columns} FROM times").to_arrow_table()
        motionless = db.rows(sql("motionless.sql")).to_arrow_table()
    fitted = fit_share(table, Observations.from_table(motionless), lambda some: infer(some, Draws(), True))
    facts: Facts = {"n_stars": count}
    p, prior = (p_sgr(table, fitted), fitted.prior) if fitted else (table["p_sgr"], None)
    rows = pa.table({"spectrum": table["spectrum"], "p_sgr": p, "sgr_prior": pa.repeat(pa.scalar(prior, "f8"), len(p))})
    pq.write_table(rows, folder / "rows.parquet", use_dictionary=["sgr_prior"])
    if p.null_count < len(p):
        facts["n_probable"] = int(((p.to_numpy(False) > 0.5) & ~table["is_outlier"].fill_null(True).to_numpy()).sum())
    if fitted:
        part = int(table["stands_for"].to_numpy().sum()) / count
        facts |= {"sgr_share": part * fitted.share, "sgr_share_error": part * fitted.error, "sgr_prior": fitted.prior}
    return facts


def scale(folder: Path, stars: list[Part], measure: Callable[[Observations], DistanceScale | None]) -> Facts:
    with session(folder, stars=paths(stars)) as db:
        rows = db.rows(f"SELECT {', '.join(COLUMNS)} FROM stars WHERE pass_distance AND distance > 2")
        table = (batches := rows.to_arrow_reader(500_000)).schema.empty_table()
        for batch in batches:
            table = pa.concat_tables([table, pa.table(batch)])
            table = table.take(subsample(Observations.from_table(table)))
    found = measure(Observations.from_table(table))
    return {"distance_scale": found.factor, "distance_scale_error": found.error} if found else {}
