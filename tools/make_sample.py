"""Thin the fiducial simulation to the sample that ships.

python -m tools.make_sample fiducial.parquet models/stream_sample.parquet
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sgrdb.simulation.snapshot import OLD_WRAP, PHASE_SPACE, read_snapshot


def main(simulation: Path, output: Path) -> None:
    snapshot, rng = read_snapshot(simulation), np.random.default_rng(0)
    ts, rows, weights = snapshot.ts, [], []
    for group, most in ((ts < OLD_WRAP, 8000), ((ts >= OLD_WRAP) & (ts < 0), 14_000), (ts == 0, 3000)):
        rows.append(rng.permutation(np.flatnonzero(group))[:most])
        weights.append(np.full(len(rows[-1]), group.sum() / len(rows[-1])))
    columns = {
        name: snapshot.columns[name][np.concatenate(rows)] for name in (*PHASE_SPACE, "Lambda", "Zeta", "Tstrip")
    }
    table = pa.table(
        {name: values.astype("f4") for name, values in (columns | {"weight": np.concatenate(weights)}).items()}
    )
    pq.write_table(table, output, compression="zstd", use_dictionary=["Tstrip", "weight"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
