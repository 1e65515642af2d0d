"""The references and acknowledgements that a run calls for."""

import functools
import re
import textwrap
from pathlib import Path

from sgrdb.common.schema import read_toml
from sgrdb.io.tables.journal import escaped
from sgrdb.project.folder import Record
from sgrdb.publishing.methods import methods

type Reference = dict[str, str]


@functools.cache
def _references() -> dict[str, Reference]:
    return read_toml(Path(__file__).with_name("references.toml"))


def _software(run: Record) -> dict[str, str]:
    used = {"Astropy": "Astropy2022", "Dask": "Rocklin2015", "DuckDB": "Raasveldt2019", "Numba": "Lam2015"}
    used |= {"NumPy": "Harris2020", "PyTorch": "Paszke2019", "SciPy": "Virtanen2020"}
    by_the_paper = run["mixture"]["status"] == "ok" and run["settings"]["mixture"].get("likelihood") != "plane"
    if by_the_paper or any("r_hat" in fit for fit in run["fits"]):
        used |= {"JAX": "Bradbury2018", "NumPyro": "Phan2019"}
    if run["figures"]:
        used["Matplotlib"] = "Hunter2007"
    if run["settings"]["orbits"]["engine"] == "agama":
        used["Agama"] = "Vasiliev2019"
    return dict(sorted(used.items(), key=lambda each: each[0].lower()))


def acknowledgements(run: Record) -> str:
    """Mock data owe nothing to the surveys that they imitate."""
    read = {row["source"] for row in run["sources"]} if not run["settings"]["mock"] else set()
    credits = dict.fromkeys(source["credit"] for name, source in run["settings"]["sources"].items() if name in read)
    lines = []
    for credit in filter(None, credits):
        keys = [key for key, each in _references().items() if _is_cited(each, credit)]
        lines.append(escaped(credit) + (rf"\nocite{{{','.join(keys)}}}" if keys else ""))
    if any(row["column"] == "alpha_fe" for source in run["sources"] for row in source.get("mapping", ())):
        lines.append(
            r"Total metallicities follow from [Fe/H] and [$\alpha$/Fe] by the relation of \citet{Salaris1993}."
        )
    lines.append(
        r"The globular clusters' data are from \citet{VasilievBaumgardt2021} and \citet{BaumgardtVasiliev2021}."
    )
    software = ", ".join(rf"{name} \citep{{{key}}}" for name, key in _software(run).items())
    return " ".join([*lines, f"This work used sgrdb, Prefect, {software}."])


def _is_cited(reference: Reference, credit: str) -> bool:
    return "cited" in reference and bool(re.search(rf"{re.escape(reference['cited'])}(?!\d)", credit))


def bibtex(run: Record) -> str:
    """Of just what the paragraph and the acknowledgements cite."""
    cited = ",".join(re.findall(r"\\(?:no)?cite[pt]?\{([\w,]+)\}", methods(run) + acknowledgements(run))).split(",")
    entries = []
    for key, reference in _references().items():
        if key in cited:
            fields = {name: value for name, value in reference.items() if name not in ("type", "cited")}
            fields |= {"title": f"{{{fields['title']}}}"} if "title" in fields else {}
            lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
            entries.append(f"@{reference['type']}{{{key},\n{lines}}}")
    return "\n\n".join(entries)


def for_a_paper(run: Record) -> str:
    uncredited = [escaped(name) for name, source in run["settings"]["sources"].items() if not source["credit"]]
    parts = {
        "Methods": textwrap.fill(methods(run), 110, break_long_words=False, break_on_hyphens=False),
        "Acknowledgements": textwrap.fill(acknowledgements(run), 110, break_long_words=False, break_on_hyphens=False),
        "References": bibtex(run),
    }
    lacking = f"% These sources have no `credit` in sgrdb.toml, so cite them yourself: {', '.join(uncredited)}.\n\n"
    return lacking * bool(uncredited) + "\n\n".join(f"% {title}\n{text}" for title, text in parts.items())
