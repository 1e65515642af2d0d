"""When each star was stripped, by each model."""

import math
from collections.abc import Callable
from pathlib import Path

lazy import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from sgrdb.dynamics.settings import Draws
from sgrdb.engine.graph import overlapping_step
from sgrdb.engine.jobs import Part
from sgrdb.engine.store import Facts
from sgrdb.pipeline.quality import Stars
from sgrdb.pipeline.run import BySurvey, Run, by_survey, partitions
lazy from sgrdb.dynamics.draws import COLUMNS, Observations

_UNSCREENED = 200_000  # a survey of more stars is screened, and so many stand for it in the fit of its share
_SCREEN_ODDS = 1e-3


@overlapping_step
def infer_stripping_times(run: Run, members: Stars) -> dict[str, BySurvey]:
    """Ask each network when the members were stripped or, if it can tell Sgr's stars from others, any distant star."""
    beyond = {model.name: run.settings.orbit_distance if "p_sgr" in model.gives else None for model in run.models}
    every = {survey: math.ceil(count / _UNSCREENED) for survey, count in members.counts.items()}
    return {
        model.name: by_survey(
            run.job(stripping, survey, model.name, gpu=True)(
                part, model.infer, model.rules_out, beyond[model.name], every[survey], run.settings.draws
            )
            for survey, part in partitions(members.files)
        )
        for model in run.models
    }


def stripping(
    folder: Path,
    stars: Part,
    infer: Callable[[Observations, Draws, bool], pa.Table],
    rules_out: Callable[[Observations, float], np.ndarray],
    beyond: float | None,
    every: int,
    draws: Draws,
) -> Facts:
    """For every star that is not known to be nearer than `beyond` or, without that, for the members.

    Of those that the screen rules out, one in `every` is kept, and `stands_for` the rest.
    """
    table = pq.read_table(stars.path, columns=["spectrum", "is_member", *COLUMNS], partitioning=None)
    table = table.filter(
        table["is_member"] if beyond is None else pc.greater(table["distance"], beyond).fill_null(True)
    )
    known, is_plain = Observations.from_table(table), np.zeros(len(table), bool)
    if every > 1:
        moves = known.has("proper_motion") | known.has("vlos")  # the share's fit needs all of the others
        is_plain = rules_out(known, _SCREEN_ODDS) & moves & ~table["is_member"].to_numpy()
    kept = ~is_plain | (known.lots() < 1 / max(every, 1))
    result = infer(known[kept], draws, True).add_column(0, "spectrum", table["spectrum"].filter(kept))
    result = result.append_column("stands_for", pa.array(np.where(is_plain, every, 1)[kept], pa.int32()))
    pq.write_table(result, folder / "rows.parquet", use_dictionary=["observables", "passage", "arm"])
    return {"screened": int((~kept).sum())}
