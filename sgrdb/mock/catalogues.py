"""The mock's spectra under each archive's names, types and sentinels. Each also has its StarHorse table."""

from collections.abc import Callable

import numpy as np

from sgrdb.mock.population import Stars

Pair = tuple[Stars, Stars]


def _text(*parts: np.ndarray | str, width: int) -> np.ndarray:
    joined = np.asarray(parts[0]).astype("S")
    for part in parts[1:]:
        joined = np.strings.add(joined, np.asarray(part).astype("S"))
    return joined.astype(f"S{width}")


def _measured(s: Stars, missing: float) -> Callable[[np.ndarray | float], np.ndarray]:
    return lambda values: np.where(s["failed"], missing, values).astype("f4")


def _starhorse(s: Stars, keep: np.ndarray, ids: Stars, distance: str, metals: str) -> Stars:
    columns = dict(ids)
    for name, value in ((distance, "distance"), (metals, "mh")):
        columns |= {
            f"{name}{level}": (s[value] + side * s[f"{value}_error"]).astype("f4")
            for level, side in ((16, -1), (50, 0), (84, 1))
        }
    return {name: values[keep & ~s["failed"]] for name, values in columns.items()}


def segue(s: Stars, serial: np.ndarray, star_serial: np.ndarray) -> Pair:
    plate, fiber, value = 266 + serial // 640, 1 + serial % 640, _measured(s, -9999)
    mjd = 51_600 + plate
    table = {
        "SPECOBJID": _text(plate << 50 | fiber << 38 | (mjd - 50_000) << 24, width=22),
        "PLATE": plate.astype("i2"),
        "MJD": mjd.astype("i4"),
        "FIBER": fiber.astype("i2"),
        "RA": s["ra"],
        "DEC": s["dec"],
        "ELODIERVFINAL": value(s["vlos"]),
        "ELODIERVFINALERR": value(s["vlos_error"]),
        "TEFF_ADOP": value(4900),
        "TEFF_ADOP_UNC": value(60),
        "LOGG_ADOP": value(2.1),
        "LOGG_ADOP_UNC": value(0.2),
        "FEH_ADOP": value(s["feh"]),
        "FEH_ADOP_UNC": value(s["feh_error"]),
        "AFE": value(-9999),
        "AFE_UNC": value(-9999),
        "SNR": s["snr"].astype("f4"),
        "FLAG": np.where(s["failed"], b"Nnnnn", b"nnnnn"),
    }
    ids = {"ID": _text(mjd, "_", plate, "_", fiber, width=16), "GaiaEDR3": s["source_id"]}
    return table, _starhorse(s, s["snr"] > 20, ids, "Dist", "Met")


def apogee(s: Stars, serial: np.ndarray, star_serial: np.ndarray) -> Pair:
    value, name = _measured(s, np.nan), _text("2M", 10_000_000 + star_serial, "+1234567", width=30)
    table = {
        "APOGEE_ID": name,
        "TELESCOPE": np.where(s["dec"] < -15, b"lco25m", b"apo25m"),
        "RA": s["ra"],
        "DEC": s["dec"],
        "H": np.where(s["failed"], 99, s["g"] - 3).astype("f4"),
        "SNR": s["snr"].astype("f4"),
        "VHELIO_AVG": s["vlos"].astype("f4"),
        "VERR": s["vlos_error"].astype("f4"),
        "GAIAEDR3_SOURCE_ID": s["source_id"],
        "FPARAM": np.zeros((len(name), 9), "f4"),
        "ASPCAPFLAG": s["failed"].astype("i8") << 23,
        "EXTRATARG": (16 * s["is_repeat"] + ~np.isnan(s["ts"])).astype("i4"),
        "TEFF": value(4200),
        "LOGG": value(1.2),
        "M_H": value(s["feh"]),
        "M_H_ERR": value(s["feh_error"]),
        "ALPHA_M": value(s["alpha"]),
        "ALPHA_M_ERR": value(0.01),
        "FE_H": value(s["feh"]),
        "FE_H_ERR": value(s["feh_error"]),
    }
    return table, _starhorse(s, ~s["is_repeat"], {"APOGEE_ID": name, "DR3_source_id": s["source_id"]}, "dist", "met")


def lamost(s: Stars, serial: np.ndarray, star_serial: np.ndarray) -> Pair:
    obsid, value = 101_001 + 97 * serial, _measured(s, -9999)
    table = {
        "obsid": obsid,
        "ra": s["ra"],
        "dec": s["dec"],
        "snrg": s["snr"].astype("f4"),
        "class": np.full(len(obsid), b"STAR"),
        "teff": value(4700),
        "teff_err": value(90),
        "logg": value(2.0),
        "logg_err": value(0.15),
        "feh": value(s["feh"]),
        "feh_err": value(s["feh_error"]),
        "rv": value(s["vlos"]),
        "rv_err": value(s["vlos_error"]),
        "gaia_source_id": s["source_id"] + 128 * (serial % 3 == 0),  # DR2's ids are not EDR3's
    }
    return table, _starhorse(s, np.ones(len(obsid), bool), {"ID": obsid, "GaiaEDR3": s["source_id"]}, "Dist", "Met")
