"""Which stars enter each model's fit."""

from collections import Counter
from pathlib import Path

lazy import numpy as np
lazy import pyarrow as pa

from sgrdb.engine.graph import overlapping_step
from sgrdb.engine.jobs import Part
from sgrdb.engine.store import Facts
from sgrdb.io.database import Session, cuts_in, literal, session, sql, with_reason
from sgrdb.networks.model import Model
from sgrdb.pipeline.duplicates import merged_stars, papers_cuts
from sgrdb.pipeline.quality import Stars
from sgrdb.pipeline.run import BySurvey, Run, as_relation
from sgrdb.project.settings import Settings
lazy from sgrdb.fits.limits import limits_of


@overlapping_step
def choose_samples(
    run: Run, members: Stars, duplicates: Part, times: dict[str, BySurvey], p_sgr: dict[str, BySurvey]
) -> dict[str, Part]:
    """Flag the stars for each model's fit: the probable Sgr stars if it gives p_sgr, and otherwise the members."""
    chosen = {}
    for model in run.models:
        limits = {name: stated_limit(model, run.settings, members.max_mh[name]) for name in run.surveys}
        job = run.job(samples, label=model.name)(
            members.files, times[model.name], p_sgr[model.name], duplicates, members.applies, limits, model,
            fit_cuts(run.settings),
        )  # fmt: skip
        chosen[model.name] = job.rows
        for survey in run.surveys:
            applies = members.applies[survey] | {"below_limit": limits[survey] is not None}
            run.funnel.add(survey, [job], applies, branch=model.name)
    run.publishes("stripping_times", "stream", timed=list(chosen.values()))
    return chosen


def stated_limit(model: Model, settings: Settings, max_mh: float | None) -> float | None:
    """The [M/H] below which a source's candidates are known to lie. Members have met the paper's cut."""
    limits = [max_mh, None if "p_sgr" in model.gives else settings.quality.max_mh]
    return min((limit for limit in limits if limit is not None), default=None)


def fit_cuts(settings: Settings) -> dict[str, float]:
    return settings.gradient.model_dump(include={"max_mh_error", "max_mh_tension", "max_ts_error"})


def cut_for_fit(db: Session, table: str, model: Model, cuts: dict[str, float]) -> None:
    """From the relation `timed` to a table with the gradient's cuts."""
    about = {"earliest": model.card.earliest_stripping, "wanted": sorted(model.fit_cuts)}
    db.table(
        table, f"SELECT *, reason IS NULL AS in_gradient FROM ({with_reason('gradient_cuts.sql')})", **cuts, **about
    )


def about_source(mh: np.ndarray, stated: float | None, applies: dict[str, bool]) -> dict[str, object]:
    """The columns that gradient_cuts.sql needs of a source. A cut shows best in all of its stars, Sgr's or not."""
    lower, upper = limits_of(mh)
    upper = min(upper, np.inf if stated is None else stated)
    limits = {"mh_min": lower, "mh_max": upper}
    uses = {f"use_{cut}": applies[cut] for cut in ("mh_error", "mh_agreement")}
    return uses | {name: limit if np.isfinite(limit) else None for name, limit in limits.items()}


def sources_table(rows: list[dict[str, object]]) -> pa.Table:
    flags, limits = dict.fromkeys(["use_mh_error", "use_mh_agreement"], pa.bool_()), ["mh_min", "mh_max"]
    return pa.Table.from_pylist(rows, pa.schema({"survey": pa.string()} | flags | dict.fromkeys(limits, pa.float64())))


def samples(
    folder: Path,
    stars: BySurvey,
    times: BySurvey,
    p_sgr: BySurvey,
    duplicates: Part,
    applies: dict[str, dict[str, bool]],
    limits: dict[str, float | None],
    model: Model,
    cuts: dict[str, float],
) -> Facts:
    relations = {"stars": merged_stars(stars, duplicates), "times": as_relation(times)}
    with session(folder, **relations, classified=as_relation(p_sgr), duplicates=[duplicates.path]) as db:

        def about(survey: str) -> dict[str, object]:
            mh = db.rows("SELECT mh FROM stars WHERE survey = $survey AND mh IS NOT NULL", survey=survey)
            return {"survey": survey} | about_source(mh.fetchnumpy()["mh"], limits[survey], applies[survey])

        def counted(survey: str) -> Facts:
            """A model that gives p_sgr starts from all stars, of which only the probable ones were judged."""
            own = f"WHERE survey = {literal(survey)}"
            total, judged = (len(db.rows(f"FROM {relation} {own}")) for relation in ("stars", "judged"))
            reasons = Counter(db.reasons(f"(FROM judged {own})"))
            reasons["screen"] = screened = sum(part.facts()["screened"] for part in times[survey])
            if "p_sgr" in model.gives:
                reasons["probable"] += total - screened - judged
            return {
                "rows": total if "p_sgr" in model.gives else judged,
                "steps": ["screen"] * bool(screened) + steps,
                "reasons": reasons,
            }

        db.view("sources", sources_table([about(survey) for survey in stars]))
        db.table("timed", sql("timed.sql"), model=model.name, simulation=model.card.simulation, sound=papers_cuts())
        cut_for_fit(db, "judged", model, cuts)
        db.write(folder / "rows.parquet", "FROM judged ORDER BY star, survey")
        unused = {"ts_error", "ts_range", "like_training"} - model.fit_cuts
        unused |= set() if "p_sgr" in model.gives else {"probable", "source_cuts"}
        steps = [cut for cut in cuts_in("gradient_cuts.sql") if cut not in unused]
        return {"sources": {survey: counted(survey) for survey in stars}}
