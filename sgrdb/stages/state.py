"""What a run knows so far: the project's files, and the outputs of the stages behind it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from sgrdb.archives.addresses import Address, expand
from sgrdb.catalogues.links import Links, link
from sgrdb.errors import SgrdbError
from sgrdb.networks.card import Model, find_model
from sgrdb.project import Project
from sgrdb.store import File, Output, Store


class State:
    def __init__(self, project: Project, verify: bool = False) -> None:
        self.project, self.settings = project, project.settings
        self.store = Store(project.private, verify)
        self.outputs: dict[str, list[Output]] = {}
        self.inputs: dict[str, list[File]] = {}
        self.locate: Callable[[Address], Path] = lambda address: Path(address.location)

    def files(self, source: str, wanted: Callable[[list[Address]], list[Address]] = list) -> list[File]:
        addresses = wanted(expand(source, self.settings.sources[source], self.project.folder))
        self.inputs[source] = [self.store.file(self.locate(address), address.shown) for address in addresses]
        return self.inputs[source]

    def of(self, stage: str, source: str) -> list[Output]:
        return [output for output in self.outputs[stage] if output.source == source]

    def columns(self, stage: str, *sources: str) -> list[str]:
        """The columns that these sources' files provide. They must agree, or a cut would be uneven."""
        first, *others = (output for source in sources for output in self.of(stage, source))
        for other in others:
            if differing := set(first.facts["columns"]) ^ set(other.facts["columns"]):
                name = min(differing)
                raise SgrdbError(
                    f"Only one of {first.label} and {other.label} has '{name}'. Give them separate sources, "
                    f'map it in both, or leave it out with {name} = "".'
                )
        return first.facts["columns"]

    @property
    def surveys(self) -> list[str]:
        return list(self.settings.named("spectra"))

    @cached_property
    def links(self) -> dict[str, Links]:
        names = [*self.surveys, *self.settings.named("distances")]
        return link(self.settings, {name: self.columns("ingest", name) for name in names})

    @cached_property
    def models(self) -> list[Model]:
        """The default one first."""
        asked = dict.fromkeys([self.settings.stripping.model, *self.settings.stripping.also])
        models = [find_model(name, self.project.folder) for name in asked]
        if len({model.name for model in models}) < len(models):
            raise SgrdbError(f"{self.project.config}: two of [stripping]'s models have one name. Rename a folder.")
        return models
