"""The data and the scripts of the report's interactive map."""

import base64
import gzip
import importlib.util
import json
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import pyarrow.compute as pc

from sgrdb.io.database import Session, sql
from sgrdb.project.folder import Record
from sgrdb.report.style import SERIES
from sgrdb.report.words import step_words
lazy from sgrdb.dynamics.frames import sgr_coordinates
lazy from sgrdb.fits.posterior import TIMES

MOST_STARS = 100_000
_MOST_BYTES = 9_000_000  # of the page's 15 MB
_DECIMALS = {"ra": 4, "dec": 4, "distance": 1, "vlos": 0, "pmra": 2, "pmdec": 2, "mh": 2, "p_sgr": 3}
_DECIMALS |= {"ts_passage": 2, "ts_passage_error": 2}


def star_map(db: Session, run: Record, most: int = MOST_STARS) -> dict[str, Any]:
    stars = db.rows(sql("map.sql"), model=run["classifier"], most=most).to_arrow_table()
    columns = {name: stars[name].to_pylist() for name in stars.column_names if name not in (*_DECIMALS, "ts_posterior")}
    columns |= {name: pc.round(stars[name].cast("float64"), places).to_pylist() for name, places in _DECIMALS.items()}
    lon, lat = sgr_coordinates(stars["ra"].to_numpy(), stars["dec"].to_numpy())
    columns |= {"star": list(map(str, columns["star"])), "lon": lon.round(2).tolist(), "lat": lat.round(2).tolist()}
    known = stars["ts_posterior"].is_valid().to_numpy()
    cells = np.zeros((len(stars), bins := len(TIMES.low)), np.uint8)
    cells[known] = np.rint(200 * pc.list_flatten(stars["ts_posterior"]).to_numpy().reshape(-1, bins))
    document = {
        "stars": columns,
        "posteriors": base64.b64encode(cells).decode(),
        "steps": step_words(run),
        "surveys": {name: SERIES[k % len(SERIES)][0] for k, name in enumerate(run["surveys"])},
    }
    data = base64.b64encode(gzip.compress(json.dumps(document, separators=(",", ":")).encode(), 4, mtime=0)).decode()
    if len(data) > _MOST_BYTES:
        return star_map(db, run, int(0.95 * min(most, len(stars)) * _MOST_BYTES / len(data)))
    shown = sum(columns["in_stream"])
    return {"data": data, "shown": shown, "others": len(stars) - shown, "scripts": _scripts()}


def _scripts() -> list[str]:
    """BokehJS is read from its package, which need not be imported for that."""
    (package,) = importlib.util.find_spec("bokeh").submodule_search_locations  # type: ignore[union-attr, misc]
    library = [Path(package, "server/static/js", f"bokeh{part}.min.js") for part in ("", "-gl", "-api")]
    return [path.read_text(encoding="utf-8") for path in (*library, Path(__file__).with_name("map.js"))]
