"""Draw the fiducial simulation's young wrap over the real members.

python -m tools.stream_figure fiducial.parquet sgr_members.csv docs/stream.png
"""

import sys
from pathlib import Path

import matplotlib

from sgrdb.report import style
from sgrdb.simulation.snapshot import OLD_WRAP, read_snapshot
from tools.stream import COMPARED, TOLERANCES, medians, read_members

PANELS = [
    ("Distance (kpc)", 0, 110),
    (r"$\mu_\alpha^*$ (mas yr$^{-1}$)", -4, 2),
    (r"$\mu_\delta$ (mas yr$^{-1}$)", -5, 1),
    (style.VLOS, -300, 300),
]


def main(simulation: Path, members_file: Path, output: Path) -> None:
    stream, members = read_snapshot(simulation).columns, read_members(members_file)
    young = (stream["Tstrip"] >= OLD_WRAP) & (stream["Tstrip"] < 0)
    centres, simulated, observed = medians(stream, members)
    figure = style.canvas(4.6)
    for k, (axes, name, (label, *limits)) in enumerate(
        zip(figure.subplots(2, 2, sharex=True).flat, COMPARED, PANELS, strict=True)
    ):
        labels = (
            [None] * 4
            if k
            else ["simulated young wrap", "real members", "their median, and the tolerance", "simulated median"]
        )
        style.points(axes, stream["Lambda"][young] % 360, stream[name][young], color=style.GREY, label=labels[0])
        style.points(axes, members["Lambda"] % 360, members[name], 4000, color=style.SKY, label=labels[1])
        axes.errorbar(
            centres,
            observed[:, k],
            TOLERANCES[k] * (1 if k else observed[:, 0]),
            fmt="_",
            color="k",
            capsize=3,
            lw=0.8,
            label=labels[2],
        )
        axes.plot(centres, simulated[:, k], "D", color=style.RED, ms=3, label=labels[3])
        axes.set(xlim=(0, 360), ylim=limits, ylabel=label, xlabel=style.LAMBDA if k > 1 else "")
    style.legend(figure, loc="outside upper center", ncols=4)
    figure.savefig(output, dpi=130)


if __name__ == "__main__":
    with matplotlib.rc_context(style.STYLE):
        main(*map(Path, sys.argv[1:]))
