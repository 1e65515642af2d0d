"""Where jobs run."""

from pydantic import Field

from sgrdb.common.schema import Section


class Compute(Section):
    workers: int | None = Field(None, ge=1, le=1024, description="Local Dask workers; by default one a core, up to 8")
    scheduler: str | None = Field(None, description="An existing Dask scheduler, as tcp://host:8786")
    device: str = Field(
        "auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="For the networks: auto, cpu, cuda or cuda:N"
    )
    partition_rows: int = Field(
        20_000, ge=100, description="Stars in each job; up to 20 times as many if they need no orbit"
    )
