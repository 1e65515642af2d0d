"""What Gaia, the surveys and StarHorse would measure of the mock's stars."""

import numpy as np
from astropy import units
from astropy_healpix import HEALPix

from sgrdb.mock.population import Stars, joined
from sgrdb.simulation.noise import magnitudes, motion_error, velocity_error

_LIMITS = np.array([19.5, 17.5, 18.3])  # each survey's faintest G
_EPOCHS = np.array([2004, 1999, 2000])
_FEH_ERRORS = np.array([0.1, 0.02, 0.12])
_BYSTANDERS = 2.9  # unrelated Gaia sources for each star


def gaia(stars: Stars, rng: np.random.Generator, first_serial: int) -> Stars:
    """A row for each star, in order, then close neighbours and bystanders. Adds `g` and `source_id` to the stars."""
    count = len(stars["ra"])
    stars["g"] = magnitudes(stars["distance"], rng, _LIMITS[stars["survey"]])
    hosts = rng.integers(count, size=int(_BYSTANDERS * count))
    reach = np.where(rng.random(len(hosts)) < 0.01, rng.uniform(0.6, 2, len(hosts)), rng.uniform(10, 600, len(hosts)))
    angle = rng.uniform(0, 2 * np.pi, len(hosts))
    ra, dec = _moved(stars["ra"][hosts], stars["dec"][hosts], reach * np.sin(angle), reach * np.cos(angle))
    others = {"ra": ra, "dec": dec, "g": rng.uniform(17, 21, len(hosts)), "distance": rng.uniform(0.5, 5, len(hosts))}
    others |= {name: rng.normal(0, 5, len(hosts)) for name in ("pmra", "pmdec")}
    true = joined([{name: stars[name] for name in others}, others])

    total, error = len(true["ra"]), motion_error(true["g"])
    corr, (east, north, radial) = rng.uniform(-0.4, 0.4, total), rng.normal(size=(3, total))
    pixel = HEALPix(2**12, order="nested").lonlat_to_healpix(true["ra"] * units.deg, true["dec"] * units.deg)
    source_id = (pixel << 35) + ((first_serial + 1 + np.arange(total)) * 40_503 % 2**28 << 7)
    stars["source_id"] = source_id[:count]
    solved = {
        "parallax": 1 / true["distance"] + error * radial,
        "parallax_error": error,
        "pmra": true["pmra"] + error * east,
        "pmra_error": error,
        "pmdec": true["pmdec"] + 0.85 * error * (corr * east + np.sqrt(1 - corr**2) * north),
        "pmdec_error": 0.85 * error,
        "pmra_pmdec_corr": corr,
        "ruwe": np.where(rng.random(total) < 0.04, rng.uniform(1.4, 4, total), rng.normal(1.02, 0.06, total)),
    }
    unsolved = rng.random(total) < np.where(true["g"] > 20, 0.3, 0.01)
    rows = {"source_id": source_id, "ref_epoch": np.full(total, 2016.0), "ra": true["ra"], "dec": true["dec"]}
    rows |= {name: np.where(unsolved, np.nan, values).astype("f4") for name, values in solved.items()}
    return rows | {"phot_g_mean_mag": true["g"].astype("f4")}


def spectra(stars: Stars, rng: np.random.Generator) -> Stars:
    """A row for each spectrum, with its StarHorse values. Some stars have two, and a few are in two surveys."""
    count = len(stars["ra"])
    again = np.flatnonzero(rng.random(count) < 0.12)
    shared = np.flatnonzero((stars["survey"] == 0) & (stars["dec"] > -10) & (rng.random(count) < 0.01))
    star = np.concatenate([np.arange(count), again, shared])
    true = {name: values[star] for name, values in stars.items()}
    survey, total = np.concatenate([stars["survey"], stars["survey"][again], np.full(len(shared), 2)]), len(star)
    is_repeat = np.repeat([False, True, False], [count, len(again), len(shared)])

    def noisy(values: np.ndarray, error: np.ndarray | float) -> np.ndarray:
        return values + error * rng.normal(size=total)

    years = (_EPOCHS[survey] - 2016) / 1000
    ra, dec = _moved(true["ra"], true["dec"], noisy(true["pmra"] * years, 0.08), noisy(true["pmdec"] * years, 0.08))
    vlos_error, feh_error = velocity_error(true["g"], survey), _FEH_ERRORS[survey] * rng.uniform(0.6, 1.6, total)
    alpha = np.where(survey == 1, rng.normal(0.1, 0.08, total), 0)  # only APOGEE's is reported
    relative, mh_error = rng.uniform(0.03, 0.21, total), rng.uniform(0.06, 0.2, total)
    distance = true["distance"] * np.maximum(noisy(np.ones(total), relative), 0.2)
    return {
        "star": star,
        "survey": survey,
        "is_repeat": is_repeat,
        "source_id": true["source_id"],
        "g": true["g"],
        "ra": ra,
        "dec": dec,
        "vlos": noisy(true["vlos"], vlos_error),
        "vlos_error": vlos_error,
        "snr": np.clip(28 * 10 ** (0.15 * (19 - true["g"])), 0, 400)
        * rng.lognormal(0, 0.2, total)
        * np.where(is_repeat, 0.6, 1),
        "feh": noisy(true["mh"] - np.log10(0.638 * 10**alpha + 0.362), feh_error),
        "feh_error": feh_error,
        "alpha": alpha,
        "distance": distance,
        "distance_error": relative * distance,
        "mh": noisy(true["mh"], mh_error),
        "mh_error": mh_error,
        # Most of SEGUE's file is not stars at all; each pipeline also fails now and then.
        "failed": rng.random(total) < np.where(true["distance"] < 4, np.array([0.93, 0.15, 0.27])[survey], 0.02),
    }


def _moved(
    ra: np.ndarray, dec: np.ndarray, east_arcsec: np.ndarray, north_arcsec: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return (ra + east_arcsec / 3600 / np.cos(np.radians(dec))) % 360, np.clip(dec + north_arcsec / 3600, -90, 90)
