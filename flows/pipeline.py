"""The paper's steps as Prefect flows. Each takes the project's folder, and does only what is out of date."""

import os
from pathlib import Path

from prefect import flow, runtime

from sgrdb.flows.artifacts import show
from sgrdb.flows.runner import running
from sgrdb.flows.server import TEMPORARY


@flow(flow_run_name="ingest")
def ingest(folder: str) -> None:
    """Read the surveys and their distances into Parquet."""
    with running(folder) as run:
        run.make("tables")


@flow(flow_run_name="crossmatch")
def crossmatch(folder: str) -> None:
    """Join distances, match with Gaia, and make the quality cuts."""
    with running(folder) as run:
        run.make("quality")


@flow(flow_run_name="orbits")
def orbits(folder: str) -> None:
    """Draw each star's orbit, and make the four membership cuts."""
    with running(folder) as run:
        run.make("duplicates")


@flow(flow_run_name="mixture")
def mixture(folder: str) -> None:
    """Fit the mixture in angular momentum, and place the members along the stream."""
    with running(folder) as run:
        run.make("probabilities")


@flow(flow_run_name="stripping times")
def stripping_times(folder: str) -> None:
    """Ask the networks when each member and cluster was stripped."""
    with running(folder) as run:
        run.make("objects")


@flow(flow_run_name="gradient")
def gradient(folder: str) -> None:
    """Fit metallicity against stripping time."""
    with running(folder) as run:
        run.make("checks")


@flow(flow_run_name="publish")
def publish(folder: str) -> int:
    """Draw the figures, swap in a new sgr.duckdb and report.html, and return the run's number."""
    with running(folder) as run:
        record = run.publish()
        if TEMPORARY not in os.environ:
            show(run.state.project, record)
        return record["run"]


STAGE_FLOWS = (ingest, crossmatch, orbits, mixture, stripping_times, gradient, publish)


@flow(name="sgrdb", flow_run_name=lambda: f"pipeline {Path(runtime.flow_run.parameters['folder']).name}")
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
