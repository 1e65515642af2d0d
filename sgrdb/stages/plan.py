"""The stages of a run, in order. Each lists its jobs, given the outputs of those before it.

A job's arguments are its whole key, so each is given only the settings that it depends on.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

from sgrdb.archives.regions import near
from sgrdb.errors import SgrdbError
from sgrdb.stages.state import State
from sgrdb.store import File, Job, Part

_BAND_ROWS = 2_000_000  # spectra in one job of the crossmatch


def _ingest_job(state: State, name: str, file: File) -> Job:
    reading = state.settings.sources[name].reading
    return Job(name, file.address, "sgrdb.stages.ingest:ingest", {"file": file, "reading": reading})


def _rows(state: State, stage: str, *sources: str) -> list[Part]:
    return [output / "rows.parquet" for source in sources for output in state.of(stage, source)]


def _distance_join(state: State, survey: str, key: str) -> dict | None:
    links = state.links[survey]
    if links.distances is None or links.key != key:
        return None
    source = state.settings.sources[links.distances]
    return {
        "files": _rows(state, "ingest", links.distances),
        "key": key,
        "their_mh": "mh" in state.columns("ingest", links.distances),
        "their_mh_floor": source.mh_error_floor,
        "their_distance_floor": source.distance_error_floor,
    }


def ingest(state: State) -> Iterator[Job]:
    """Each file of spectra, distances or objects, as typed Parquet."""
    for name, source in state.settings.sources.items():
        if source.kind != "astrometry":
            yield from (_ingest_job(state, name, file) for file in state.files(name))


def candidates(state: State) -> Iterator[Job]:
    """Each survey's spectra with their metallicity and distance, and which to look up in Gaia."""
    for survey in state.surveys:
        source, links = state.settings.sources[survey], state.links[survey]
        prefilter = any(state.settings.sources[name].prefilter for name in links.astrometry)
        arguments = {
            "files": _rows(state, "ingest", survey),
            "columns": state.columns("ingest", survey),
            "corrections": source.model_dump(
                include={"vlos_offset", "vlos_error_floor", "mh_error_floor", "distance_error_floor"}
            ),
            "distances": _distance_join(state, survey, "survey_id"),
            "prefilter": {
                "distance_known": links.key != "source_id",
                "min_distance": state.settings.orbit_distance,
            }
            if prefilter
            else None,
        }
        yield Job(survey, "", "sgrdb.stages.select:candidates", arguments)


def _astrometry_jobs(state: State, survey: str) -> Iterator[Job]:
    (spectra,), match = state.of("candidates", survey), state.settings.match
    for name in state.links[survey].astrometry:
        source = state.settings.sources[name]
        if source.path:
            files = state.files(name, partial(near, sky=spectra.facts["sky"]) if source.prefilter else list)
            yield from (_ingest_job(state, name, file) for file in files)
        elif source.tap:
            radius = 1.05 * match.radius + abs(_years(state, survey, name)) * match.max_motion / 1000
            arguments = {
                "spectra": spectra / "spectra.parquet",
                "tap": source.tap,
                "reading": source.reading,
                "radius": radius,
            }
            label = f"{source.tap.table} at {source.tap.url}, around {survey}"
            yield Job(name, label, "sgrdb.stages.gaia:neighbours", arguments, local=True)


def astrometry(state: State) -> Iterator[Job]:
    """Gaia's rows near each survey: from the files that cover it, or from an archive."""
    yield from {
        (job.source, job.label): job for survey in state.surveys for job in _astrometry_jobs(state, survey)
    }.values()


def _years(state: State, survey: str, name: str) -> float:
    """How far to move an astrometry source's positions in time."""
    if not state.settings.match.propagate:
        return 0.0
    epochs = {each: state.settings.sources[each].epoch for each in (survey, name)}
    (ours, theirs) = epochs.values()
    if ours is None or theirs is None:
        lacking = survey if ours is None else name
        raise SgrdbError(
            f"[match] propagate needs the year of each source's positions. Set epoch in [sources.{lacking}]."
        )
    return ours - theirs


def match(state: State) -> Iterator[Job]:
    """The crossmatch, in bands of declination."""
    for survey in state.surveys:
        names, (spectra,) = state.links[survey].astrometry, state.of("candidates", survey)
        bands = math.ceil(max(spectra.facts["placed"], 1) / _BAND_ROWS) if names else 1
        own = {job.key for job in _astrometry_jobs(state, survey)}
        gaia = [output / "rows.parquet" for output in state.outputs["astrometry"] if output.key in own]
        for band in range(bands):
            arguments = {
                "spectra": spectra / "spectra.parquet",
                "astrometry": gaia,
                "sines": (2 * band / bands - 1, 2 * (band + 1) / bands - 1),
                "radius": state.settings.match.radius,
                "years": _years(state, survey, names[0]) if names else 0.0,
            }
            yield Job(survey, f"band {band}", "sgrdb.stages.match:match", arguments)


def applicable_cuts(state: State, survey: str) -> dict[str, bool]:
    """A cut on a column that a survey's sources do not have at all is skipped."""
    links, own = state.links[survey], state.columns("ingest", survey)
    motion = state.columns("astrometry", *links.astrometry) if links.astrometry else own
    distances = state.columns("ingest", links.distances) if links.distances else []
    surveyed: str | None = next((name for name in ("mh_survey", "feh") if name in own), None)
    adopted = distances if "mh" in distances else own if "mh" in own else None
    surveyed = surveyed or ("mh" if adopted is distances and "mh" in own else None)
    has_error = "mh_error" in adopted if adopted else f"{surveyed}_error" in own
    return {
        "same_source": links.comparable_ids and "source_id" in distances and links.key == "survey_id",
        "ruwe": "ruwe" in motion,
        "parallax": "parallax" in motion,
        "metal_poor": bool(adopted or surveyed),
        "mh_error": has_error,
        "mh_agreement": bool(adopted) and has_error and f"{surveyed}_error" in own,
    }


def quality(state: State) -> Iterator[Job]:
    """The quality cuts, each star's best spectrum, and the partitions that later stages work on."""
    for survey in state.surveys:
        arguments = {
            "matched": _rows(state, "match", survey),
            "distances": _distance_join(state, survey, "source_id"),
            "cuts": state.settings.quality,
            "applies": applicable_cuts(state, survey),
            "radius": state.settings.match.radius,
            "partition_rows": state.settings.compute.partition_rows,
        }
        yield Job(survey, "", "sgrdb.stages.select:quality", arguments)


def _partitions(state: State) -> Iterator[tuple[str, int, Part]]:
    for output in state.outputs["quality"]:
        yield from (
            (output.source, i, output / f"stars-{i}.parquet") for i in range(output.facts["partitions"])
        )


def orbits(state: State) -> Iterator[Job]:
    settings = state.settings
    for survey, i, stars in _partitions(state):
        arguments = {
            "stars": stars,
            "beyond": settings.orbit_distance,
            "settings": settings.orbits,
            "draws": settings.draws,
        }
        yield Job(survey, f"part {i}", "sgrdb.stages.stars:orbits", arguments)


def membership(state: State) -> Iterator[Job]:
    for (survey, i, stars), output in zip(_partitions(state), state.outputs["orbits"], strict=True):
        arguments = {"stars": stars, "orbits": output / "rows.parquet", "cuts": state.settings.membership}
        yield Job(survey, f"part {i}", "sgrdb.stages.stars:membership", arguments)


def stripping(state: State) -> Iterator[Job]:
    for model in state.models:
        for output in state.outputs["membership"]:
            arguments = {"stars": output / "rows.parquet", "model": model, "draws": state.settings.draws}
            yield Job(output.source, model.name, "sgrdb.stages.stripping:stripping_times", arguments)


def objects(state: State) -> Iterator[Job]:
    """Orbits, membership and stripping times of clusters and dwarf galaxies."""
    arguments = {
        "catalogues": {name: _rows(state, "ingest", name) for name in state.settings.named("objects")},
        "models": state.models,
        "settings": state.settings.of_single_stars,
    }
    yield Job("", "", "sgrdb.stages.objects:objects", arguments)


def combine(state: State) -> Iterator[Job]:
    """Each star once, and the samples for the fits."""
    surveys = {
        survey: {
            "stars": _rows(state, "membership", survey),
            "applies": applicable_cuts(state, survey),
            "times": {
                model.name: [
                    out / "rows.parquet" for out in state.of("stripping", survey) if out.label == model.name
                ]
                for model in state.models
            },
        }
        for survey in state.surveys
    }
    cuts = state.settings.gradient.model_dump(include={"max_mh_error", "max_mh_tension", "max_ts_error"})
    arguments = {
        "surveys": surveys,
        "models": state.models,
        "cuts": cuts,
        "radius": state.settings.match.radius,
    }
    yield Job("", "", "sgrdb.stages.combine:combine", arguments)


def gradient(state: State) -> Iterator[Job]:
    """A fit for each model, of all stars and of each survey. Fits of the same stars are one job."""
    (combined,) = state.outputs["combine"]
    for model in state.models:
        for sample in ["all", *state.surveys]:
            arguments = {
                "timed": combined / "timed.parquet",
                "model": model,
                "survey": None if sample == "all" or len(state.surveys) == 1 else sample,
                "settings": state.settings.gradient,
                "seed": state.settings.draws.seed,
            }
            yield Job(sample, model.name, "sgrdb.stages.gradient:gradient", arguments)


STAGES: dict[str, Callable[[State], Iterator[Job]]] = {
    stage.__name__: stage
    for stage in (
        ingest,
        candidates,
        astrometry,
        match,
        quality,
        orbits,
        membership,
        stripping,
        objects,
        combine,
        gradient,
    )
}


def advance(state: State, stage: str) -> list[Job]:
    """Take up the stage's outputs if they are all there; otherwise return the jobs that are to do."""
    jobs = list(STAGES[stage](state))
    found = [state.store.find(job) for job in jobs]
    if all(found):
        state.outputs[stage] = [output for output in found if output]
    return list({job.key: job for job, output in zip(jobs, found, strict=True) if output is None}.values())
