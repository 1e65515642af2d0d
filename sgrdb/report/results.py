"""What a figure is drawn from, and what it is drawn on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

lazy import numpy as np
lazy from matplotlib.figure import Figure

from sgrdb.common.errors import SgrdbError
from sgrdb.io.database import Session
from sgrdb.networks.model import Model
from sgrdb.project.folder import Record
from sgrdb.report import style

_MAX_POINTS = 30_000

type NewFigure = Callable[[float, float], Figure]  # an alias, since a dataclass would load what its annotations name


@dataclass(frozen=True)
class Results:
    db: Session
    run: Record
    models: list[Model]
    axes: Any = None  # the user's own, to draw on
    new_figure: NewFigure = style.canvas

    def fetch(self, query: str, **values: Any) -> dict[str, np.ndarray]:
        """Columns, with NaN for missing numbers."""
        table = self.db.rows(query, **values).to_arrow_table()
        return {name: table[name].to_numpy() for name in table.column_names}

    def some(self, query: str, **values: Any) -> dict[str, np.ndarray]:
        """As many rows as can be drawn, picked evenly by a hash of `star`."""
        return self.fetch(f"FROM ({query}) ORDER BY hash(star) LIMIT {_MAX_POINTS}", **values)

    def colour_of(self, model: Model) -> str:
        return style.MODEL_COLOURS[list(self.run["models"]).index(model.name) % len(style.MODEL_COLOURS)]

    def panels(self, rows: int, columns: int, height: float, width: float = 7.1, **shared: Any) -> np.ndarray:
        """A grid of axes: the user's, or those of a new figure."""
        if self.axes is None:
            return self.new_figure(height, width).subplots(rows, columns, squeeze=False, **shared)
        if np.size(self.axes) != rows * columns:
            raise SgrdbError(
                f"This figure has {rows} x {columns} panels, and `ax` holds {np.size(self.axes)}. "
                f"Pass the axes of plt.subplots({rows}, {columns})."
            )
        return np.reshape(self.axes, (rows, columns))

    def legend(self, grid: np.ndarray, columns: int = 6) -> None:
        """Above a figure of our own, and inside the user's axes."""
        if self.axes is None:
            style.legend(grid.flat[0].figure, loc="outside upper center", ncols=columns)
        elif labelled := [axes for axes in grid.flat if axes.get_legend_handles_labels()[0]]:
            style.legend(labelled[0])

    def colour_bar(self, drawn: Any, grid: np.ndarray, label: str) -> None:
        grid.flat[0].figure.colorbar(drawn, ax=grid.ravel(), label=label, aspect=35).solids.set_alpha(1)
