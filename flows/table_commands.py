"""The commands that take tables and need no project."""

from pathlib import Path
from typing import Any

import click

from sgrdb.flows.options import PATH, table_options, to_file
lazy from sgrdb.io.catalogues.crossmatch import match_tables, open_sides
lazy from sgrdb.io.catalogues.request import Options, mapping_lines, staging_of
lazy from sgrdb.io.tables.export import check_output, write_batches, write_table
lazy from sgrdb.pipeline.prediction import Outcome, predictions

group = click.Group()


def _options(given: dict[str, Any], prefix: str = "") -> Any:
    return Options(*(given[prefix + name] for name in ("column", "unit", "hdu")))


def _echo_reading(staging: Any) -> None:
    click.echo("\n".join([*mapping_lines(staging), *(f"Note: {notice}" for notice in staging.notices)]))


@group.command(epilog="Example: sgrdb crossmatch mine.csv gaia.fits -o matched.parquet")
@click.argument("left", type=PATH)
@click.argument("right", type=PATH)
@to_file()
@click.option("--radius", default=1.0, show_default=True, metavar="ARCSEC")
@table_options()
@table_options("left")
@table_options("right")
def crossmatch(left: Path, right: Path, output: Path, radius: float, **given: Any) -> None:
    """Find the nearest RIGHT row for each LEFT row that has one."""

    check_output(output, left, right)
    first, second = open_sides(left, right, _options(given), _options(given, "left_"), _options(given, "right_"))
    found = match_tables(first, second, radius)
    write_table(found.table, output)
    _echo_reading(first)
    _echo_reading(second)
    click.echo(f"Matched {len(found.table):,} of {first.rows:,} rows within {radius:g} arcsec: {output}")
    for path, count in zip((left, right), found.unplaced, strict=True):
        if count:
            click.echo(f"{count:,} row(s) of {path} have no valid position.")


@group.command(epilog="Example: sgrdb predict stars.csv -o out.ecsv --column vlos=HRV")
@click.argument("file", type=PATH)
@to_file()
@click.option("--model", metavar="NAME", help="A shipped model, or a folder from `sgrdb train`.")
@click.option("--posterior", is_flag=True, help="Add ts_posterior: 48 bins from -3 to 0, and last the bound stars.")
@table_options()
def predict(file: Path, output: Path, model: str | None, posterior: bool, **given: Any) -> None:
    """Add membership, stripping times and orbits to any table of stars."""

    check_output(output, file)
    staging = staging_of(file, "table", _options(given))
    outcome = Outcome()
    write_batches(map(outcome.count, predictions(staging, model, {}, posterior)), output)
    _echo_reading(staging)
    click.echo(f"{outcome}: {output}")
