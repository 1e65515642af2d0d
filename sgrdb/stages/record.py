"""The record of a run: its small tables in full, and where in the store its large ones lie."""

from importlib.metadata import version
from typing import Any

from sgrdb.digests import code_digest, digest
from sgrdb.project import Run
from sgrdb.stages.funnel import funnel
from sgrdb.stages.state import State
from sgrdb.store import Output

_LIBRARIES = (
    "sgrdb",
    "duckdb",
    "pyarrow",
    "numpy",
    "numba",
    "torch",
    "jax",
    "numpyro",
    "distributed",
    "prefect",
)


def describe(state: State) -> Run:
    """All of the record that follows from the stages' outputs. Its key changes when any of it does."""

    def files(outputs: list[Output], name: str) -> list[str]:
        return [f"{output.key}/{name}" for output in outputs]

    simulations = {model.name: model.card.simulation for model in state.models}
    fits = [
        ({"model": o.label, "sample": o.source, "simulation": simulations[o.label]}, o)
        for o in state.outputs["gradient"]
    ]
    record = {
        "settings": state.settings.model_dump(mode="json", exclude={"compute"}),
        "models": {
            model.name: model.card.model_dump(mode="json") | {"digest": model.key} for model in state.models
        },
        "sources": _sources(state),
        "funnel": funnel(state),
        "gradient": [labels | output.facts for labels, output in fits],
        "draws": [[output.label, output.source, *files([output], "draws.parquet")] for _, output in fits],
        "stars": {survey: files(state.of("membership", survey), "rows.parquet") for survey in state.surveys},
        "files": {
            "duplicate_rows": files(state.outputs["combine"], "duplicates.parquet"),
            "timed": files(state.outputs["combine"], "timed.parquet"),
            "annotated_objects": files(state.outputs["objects"], "objects.parquet"),
        },
        "outputs": {stage: [[o.source, o.key] for o in outputs] for stage, outputs in state.outputs.items()},
    }
    return record | {"key": digest(record, code_digest("sgrdb.publishing"))}


def _sources(state: State) -> list[dict[str, Any]]:
    rows = []
    for name, source in state.settings.sources.items():
        for output in state.of("astrometry" if source.kind == "astrometry" else "ingest", name):
            checksum = output.facts.get("checksum") or f"xxh128:{state.inputs[name, output.label].key}"
            rows.append(
                {
                    "source": name,
                    "kind": source.kind,
                    "address": output.label,
                    "checksum": checksum,
                    "rows": output.facts["rows"],
                }
            )
    return rows


def is_published(state: State) -> bool:
    runs, database = state.project.runs(), state.project.database
    if not runs or runs[-1]["key"] != describe(state)["key"] or not database.exists():
        return False
    return runs[-1]["database"] == state.store.digest_of(database)


def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}
