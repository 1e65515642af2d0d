"""Fits as Python objects, which show as a table in a notebook and hand their draws to ArviZ."""

import html
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
lazy import arviz

from sgrdb.common.errors import SgrdbError, suggest
from sgrdb.fits.result import CHAINS, FITTED
from sgrdb.project.queries import connect


def _for_arviz(draws: Mapping[str, np.ndarray], **labels: Any) -> Any:
    if not draws or not all(values.size for values in draws.values()):
        raise SgrdbError("This fit has no draws. Its `status` says why.")
    by_chain = {name: values.reshape(CHAINS, -1, *values.shape[1:]) for name, values in draws.items()}
    try:
        return arviz.from_dict({"posterior": by_chain}, **labels)
    except ImportError:
        raise SgrdbError("This needs another package: pip install arviz.") from None


def _as_html(caption: str, rows: list[list[object]]) -> str:
    cells = ("".join(f"<td>{html.escape(str(cell))}</td>" for cell in row) for row in rows)
    return f"<table><caption>{html.escape(caption)}</caption>{''.join(f'<tr>{each}</tr>' for each in cells)}</table>"


def _measured(value: float | None, error: float | None, digits: int = 3) -> str:
    return "none" if value is None else f"{value:.{digits}f}" + ("" if error is None else f" ± {error:.{digits}f}")


@dataclass(frozen=True, kw_only=True)
class GradientFit:
    """A fit of the gradient. Its attributes are the columns of the table `gradient`, None where that has NULL.

    `draws` holds those of slope, intercept and scatter, the chains end to end. For the fit of a table, `in_gradient`
    says which of its rows were fitted.
    """

    status: str
    slope: float | None = None
    slope_error: float | None = None
    intercept: float | None = None
    intercept_error: float | None = None
    scatter: float | None = None
    scatter_error: float | None = None
    n: int
    model: str
    limits: str | None = None
    predictive_p: float | None = None
    slope_error_statistical: float | None = field(default=None, repr=False)
    slope_error_simulation: float | None = field(default=None, repr=False)
    slope_error_training: float | None = field(default=None, repr=False)
    slope_error_selection: float | None = field(default=None, repr=False)
    predictive_distance: float | None = field(default=None, repr=False)
    predictive_group: str | None = field(default=None, repr=False)
    r_hat: float | None = field(default=None, repr=False)
    ess: float | None = field(default=None, repr=False)
    divergences: int | None = field(default=None, repr=False)
    draws: dict[str, np.ndarray] = field(repr=False)
    in_gradient: np.ndarray = field(repr=False)

    @classmethod
    def of(cls, facts: Mapping[str, Any], draws: Mapping[str, np.ndarray], in_gradient: np.ndarray) -> Self:
        known = {each.name: facts[each.name] for each in fields(cls) if each.name in facts}
        return cls(**known, draws={name: values.ravel() for name, values in draws.items()}, in_gradient=in_gradient)

    def to_arviz(self) -> Any:
        """The draws, by chain, as the DataTree that ArviZ's functions take. They hold the statistical error alone."""
        return _for_arviz(self.draws)

    def _repr_html_(self) -> str:
        rows: list[list[object]] = [[name, _measured(vars(self)[name], vars(self)[f"{name}_error"])] for name in FITTED]
        for part in ("statistical", "simulation", "training", "selection"):
            if (error := vars(self)[f"slope_error_{part}"]) is not None:
                rows.append([f"{part} part of the slope's error", _measured(error, None)])
        return _as_html(f"Fit of {self.n:,} stars by '{self.model}': {self.status}", rows)


@dataclass(frozen=True)
class MixtureFit:
    """The mixture in angular momentum. `components` holds the rows of the table `mixture`.

    `draws` holds an array of (draw, component) for each parameter, the chains end to end.
    """

    components: list[dict[str, Any]]
    draws: dict[str, np.ndarray] = field(repr=False)

    def to_arviz(self) -> Any:
        """The draws, by chain and component, as the DataTree that ArviZ's functions take."""
        names = [row["component"] for row in self.components]
        return _for_arviz(self.draws, coords={"component": names}, dims={name: ["component"] for name in self.draws})

    def _repr_html_(self) -> str:
        rows: list[list[object]] = [["component", "share", "L_x", "L_y", "L_z (kpc km/s)"]]
        for row in self.components:
            momenta = (_measured(row[name], row[f"{name}_error"], 0) for name in ("lx", "ly", "lz"))
            rows.append([row["component"], _measured(row["fraction"], row["fraction_error"]), *momenta])
        first = self.components[0]
        return _as_html(f"Mixture of {first['n']:,} stars: {first['status']}; {first['parameters']} parameters", rows)


def read_gradient(
    folder: str | os.PathLike[str] = ".", *, model: str | None = None, sample: str = "all", run: int | None = None
) -> GradientFit:
    """A project's fit of the gradient: by its default model or by `model`, to all stars or to one survey's."""
    with connect(folder, run=run) as db:
        fits = db.sql("FROM gradient").to_arrow_table().to_pylist()
        chosen = {"model": model or fits[0]["model"], "sample": sample}
        for name, value in chosen.items():
            if value not in (known := {fit[name] for fit in fits}):
                raise SgrdbError(f"{folder} has no fit of the {name} '{value}'. {suggest(value, known)}")
        query = "FROM gradient_draws WHERE model = $model AND sample = $sample ORDER BY chain, draw"
        draws = db.sql(query, params=chosen).to_arrow_table()
    facts = next(fit for fit in fits if fit | chosen == fit)
    return GradientFit.of(facts, {name: draws[name].to_numpy() for name in FITTED}, np.zeros(0, bool))


def read_mixture(folder: str | os.PathLike[str] = ".", *, run: int | None = None) -> MixtureFit:
    """A project's mixture in angular momentum."""
    with connect(folder, run=run) as db:
        components = db.sql("FROM mixture ORDER BY component").to_arrow_table().to_pylist()
        table = db.sql("FROM mixture_draws ORDER BY chain, draw, component").to_arrow_table()
    names = (name for name in table.column_names if name not in ("component", "chain", "draw"))
    draws = {name: table[name].to_numpy().reshape(-1, len(components)) for name in names if not table[name].null_count}
    return MixtureFit(components, draws)
