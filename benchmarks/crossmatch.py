"""The 1 arcsec crossmatch, from two Parquet files to the matched rows."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from astropy.coordinates import SkyCoord
from astropy.table import Table
from scipy.spatial import cKDTree

import sgrdb
from benchmarks.harness import Row, agree, installed, race, timed

Files = tuple[Path, Path]


def write_sky(folder: Path, rows: int, clustered: bool) -> Files:
    """A tenth of the right rows have a left one. Clustered, half lie in the plane and a tenth in the Sgr core."""
    rng, files, size = (
        np.random.default_rng(rows),
        (folder / "left.parquet", folder / "right.parquet"),
        min(rows, 10**6),
    )
    schema = pa.schema({"id": pa.int64(), "ra": pa.float64(), "dec": pa.float64()})
    with (
        pq.ParquetWriter(files[0], schema, use_dictionary=False) as left,
        pq.ParquetWriter(files[1], schema, use_dictionary=False) as right,
    ):
        for first in range(0, rows, size):
            ra, dec = rng.uniform(0, 360, size), np.degrees(np.arcsin(rng.uniform(-1, 1, size)))
            if clustered:
                plane = SkyCoord(
                    rng.normal(0, 40, size // 2), rng.normal(0, 3, size // 2), unit="deg", frame="galactic"
                ).icrs
                ra[::2], dec[::2] = plane.ra.deg, plane.dec.deg
                ra[1::10], dec[1::10] = rng.normal([[283.8], [-30.5]], 0.5, (2, size // 10))
            right.write_table(pa.table([first + np.arange(size), ra, dec], schema=schema), row_group_size=250_000)
            seen, jitter = rng.permutation(size)[: size // 10], rng.normal(0, 1e-4, (2, size // 10))
            left.write_table(
                pa.table(
                    [first + seen, (ra[seen] + jitter[0]) % 360, (dec[seen] + jitter[1]).clip(-90, 90)], schema=schema
                )
            )
    return files


def with_scipy(files: Files, tree_on_left: bool) -> np.ndarray:
    left, right = (pq.read_table(path) for path in files)

    def vectors(table: pa.Table) -> np.ndarray:
        ra, dec = np.radians(table["ra"].to_numpy()), np.radians(table["dec"].to_numpy())
        flat = np.cos(dec)
        return np.column_stack([flat * np.cos(ra), flat * np.sin(ra), np.sin(dec)])

    indexed, asked = (left, right) if tree_on_left else (right, left)
    tree = cKDTree(vectors(indexed), leafsize=32, balanced_tree=False, compact_nodes=False)
    distance, index = tree.query(vectors(asked), distance_upper_bound=np.radians(1 / 3600), workers=-1)
    found = np.flatnonzero(np.isfinite(distance))
    if tree_on_left:  # several right rows may have found one left row
        found = found[np.argsort(distance[found])]
        found = found[np.unique(index[found], return_index=True)[1]]
    rows = (index[found], found) if tree_on_left else (found, index[found])
    return [left.take(rows[0]), right.take(rows[1])][1]["id"].to_numpy()


def with_astropy(files: Files) -> np.ndarray:
    left, right = (Table.read(path) for path in files)
    index, apart, _ = SkyCoord(left["ra"], left["dec"], unit="deg").match_to_catalog_sky(
        SkyCoord(right["ra"], right["dec"], unit="deg")
    )
    return np.array(right["id"][index[apart.arcsec <= 1]])


def with_stilts(files: Files) -> float:
    """From FITS, its best format; the conversion is not timed."""
    inputs = [path.with_suffix(".fits") for path in files]
    for path, copy in zip(files, inputs, strict=True):
        Table.read(path).write(copy, overwrite=True)
    command = [
        "stilts",
        "tskymatch2",
        f"in1={inputs[0]}",
        f"in2={inputs[1]}",
        "error=1",
        "find=best1",
        f"out={files[0].with_name('out.fits')}",
    ]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))[0]


def with_lsdb(files: Files) -> float:
    """From HATS catalogues; their import is not timed."""
    import lsdb

    for path in files:
        lsdb.from_dataframe(pq.read_table(path).to_pandas(), catalog_name=path.stem, margin_threshold=2).write_catalog(
            path.with_suffix(""), overwrite=True
        )
    left, right = (path.with_suffix("") for path in files)
    return timed(lambda: lsdb.open_catalog(left).crossmatch(lsdb.open_catalog(right), radius_arcsec=1).compute())[0]


def run(folder: Path) -> Iterator[Row]:
    for rows, clustered in ((10**5, False), (10**7, True), (10**7, False)):
        files, is_main = write_sky(folder, rows, clustered), rows == 10**7 and not clustered
        tries = 3 if rows == 10**7 else 20
        ours, matched = timed(lambda files=files: sgrdb.crossmatch(*files), tries)
        trees = [timed(lambda files=files, side=side: with_scipy(files, side), tries) for side in (False, True)]
        agree(np.array_equal(trees[0][1], matched["id_right"]), "cKDTree's matches")
        peers = {"tuned cKDTree": min(seconds for seconds, _ in trees)}
        if is_main:
            peers["astropy"], theirs = timed(lambda files=files: with_astropy(files))
            agree(np.array_equal(theirs, matched["id_right"]), "astropy's matches")
            peers |= {
                "STILTS": shutil.which("stilts") and with_stilts(files),
                "LSDB": installed("lsdb") and with_lsdb(files),
            }
        yield race(
            f"Crossmatch, {rows // 10:,} x {rows:,}, {'clustered' if clustered else 'even'}",
            ours,
            peers,
            5 if rows == 10**7 else 1,
        )
