"""sgrdb.toml. The defaults are the papers' values."""

import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from sgrdb.common.errors import suggest
from sgrdb.common.schema import Section
from sgrdb.dynamics.settings import Draws, Membership, Orbits
from sgrdb.engine.settings import Compute
from sgrdb.fits.mixture.settings import Mixture, Volume
from sgrdb.fits.settings import Gradient
from sgrdb.io.catalogues.matching import MAX_RADIUS_ARCSEC
from sgrdb.io.quantities import INPUTS
from sgrdb.io.sources import Listed, Reading, Source


class Match(Section):
    radius: float = Field(1, gt=0, le=MAX_RADIUS_ARCSEC, description="arcsec")
    propagate: bool = Field(False, description="Move Gaia positions to each survey's epoch first")
    max_motion: float = Field(
        100, gt=0, le=2000, description="With propagate: the fastest star to ask an archive for, mas/yr"
    )


class Quality(Section):
    max_ruwe: float = Field(1.4, gt=0, description="Inclusive")
    min_parallax: float = Field(-5, description="mas")
    max_mh: float = Field(-0.5, description="dex")
    max_distance_error: float = Field(0.2, gt=0, description="Relative")


class Stripping(Section):
    model: str = Field("ensemble", description="The model of the members table: a name, or a trained model's folder")
    also: Annotated[tuple[str, ...], Listed] = Field(("paper",), description="Other models to report beside it")

    @property
    def models(self) -> list[str]:
        """Each once, and the default first."""
        return list(dict.fromkeys([self.model, *self.also]))


class Report(Section):
    write: bool = Field(True, description="Write report.html and the figures")


class Schedule(Section):
    cron: str = Field("0 3 * * *", description='When `sgrdb serve` looks for new data; "" for never')
    timezone: str = Field("UTC", description="Of the cron line")


class Settings(Section):
    mock: bool = Field(False, description="Label every result as coming from mock data")
    tables: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], str] = Field(
        {}, description="name = a file of your own, to publish beside our tables"
    )
    sources: dict[str, Source] = {}
    match: Match = Match()
    quality: Quality = Quality()
    draws: Draws = Draws()
    orbits: Orbits = Field(default_factory=Orbits)
    membership: Membership = Membership()
    stripping: Stripping = Stripping()
    gradient: Gradient = Gradient()
    mixture: Mixture = Mixture()
    report: Report = Report()
    schedule: Schedule = Schedule()
    compute: Compute = Compute()

    def named(self, kind: str) -> dict[str, Source]:
        return {name: source for name, source in self.sources.items() if source.kind == kind}

    @property
    def surveys(self) -> dict[str, Source]:
        """The sources that list stars, as against those that add to them."""
        return {name: source for name, source in self.sources.items() if source.kind in ("spectra", "stars")}

    @property
    def own_quantities(self) -> tuple[str, ...]:
        """Those of the trends that only the user knows, such as an age."""
        return tuple(name for name in self.gradient.trends if name not in INPUTS)

    def reading(self, source: str) -> Reading:
        extra = self.own_quantities if source in self.surveys else ()
        return self.sources[source].reading.model_copy(update={"extra": extra})

    @property
    def of_single_stars(self) -> Settings:
        """Only what decides a star's own results."""
        return Settings(
            draws=self.draws,
            orbits=self.orbits,
            membership=self.membership,
            mixture=Mixture(**dict(self.mixture.only(Volume))),
        )

    @property
    def orbit_distance(self) -> float:
        """Stars beyond this get an orbit; a possible member always does."""
        return min(self.orbits.min_distance, self.membership.min_distance)

    @model_validator(mode="after")
    def _mixture_has_orbits(self) -> Self:
        if self.orbit_distance > max(self.mixture.min_radius - self.mixture.sun.distance, 0):
            raise ValueError("stars of the mixture's volume would lie within [orbits] min_distance. Lower that")
        return self

    @model_validator(mode="after")
    def _sources_fit_together(self) -> Self:
        for name, source in self.sources.items():
            if name == "all" or not re.fullmatch(r"[^\x00-\x1f]{1,80}", name):
                raise ValueError(f"a source cannot be called {name!r}. Rename it")
            for kind in ("astrometry", "distances"):
                if (wanted := getattr(source, kind)) and wanted not in self.named(kind):
                    raise ValueError(
                        f"[sources.{name}] no {kind} source is called '{wanted}'. {suggest(wanted, self.named(kind))}"
                    )
        return self
