"""The paper's steps as Prefect flows. Each takes the project's folder, and does only what is out of date."""

from prefect import flow

from sgrdb.flows.runner import running


@flow
def ingest(folder: str) -> None:
    """Read the surveys and their distances into Parquet."""
    with running(folder) as run:
        run.make("tables")


@flow
def crossmatch(folder: str) -> None:
    """Join distances, match with Gaia, and make the quality cuts."""
    with running(folder) as run:
        run.make("quality")


@flow
def orbits(folder: str) -> None:
    """Draw each star's orbit, and make the four membership cuts."""
    with running(folder) as run:
        run.make("duplicates")


@flow
def mixture(folder: str) -> None:
    """Fit the mixture in angular momentum, and place the members along the stream."""
    with running(folder) as run:
        run.make("probabilities")


@flow
def stripping_times(folder: str) -> None:
    """Ask the networks when each member and cluster was stripped."""
    with running(folder) as run:
        run.make("objects")


@flow
def gradient(folder: str) -> None:
    """Fit metallicity against stripping time."""
    with running(folder) as run:
        run.make("checks")


@flow
def publish(folder: str) -> int:
    """Swap in a new sgr.duckdb, and return the run's number."""
    with running(folder) as run:
        return run.publish()["run"]


@flow(name="sgrdb")
def pipeline(folder: str, verify: bool = False) -> int:
    """From the catalogues to the gradient. `verify` reads every file again, whatever its size and date."""
    with running(folder, verify):
        ingest(folder)
        crossmatch(folder)
        orbits(folder)
        mixture(folder)
        stripping_times(folder)
        gradient(folder)
        return publish(folder)
