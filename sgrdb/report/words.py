"""Plain words for what the tables call by short names."""

from sgrdb.project.folder import Record

# What a row must do to pass each step of the funnel. The run's settings fill them in.
_STEPS = {
    "read": "Is in the file",
    "position": "Has a valid position",
    "source_id": "Has a valid Gaia id",
    "prefilter": "Could still be selected, so is looked up in Gaia",
    "matched": "Has a Gaia source within {match[radius]:g} arcsec",
    "proper_motion": "Has a proper motion with errors",
    "vlos": "Has a line-of-sight velocity with an error",
    "distance": "Has a distance with an error",
    "same_source": "Has a distance that was made for the same Gaia source",
    "ruwe": "Has good astrometry: a RUWE of at most {quality[max_ruwe]:g}",
    "parallax": "Has a parallax above {quality[min_parallax]:g} mas",
    "metal_poor": "Has [M/H] below {quality[max_mh]:g}",
    "distance_error": "Has a distance error below {quality[max_distance_error]:.0%}",
    "best_spectrum": "Is the survey's best spectrum of its star",
    "far": "Is more than {membership[min_distance]:g} kpc away",
    "polar": "Has a polar orbit: a vertical action above {membership[min_jz_over_jr]:g} times its radial one",
    "ly": "Has L_y between {membership[ly][0]:g} and {membership[ly][1]:g} kpc km/s",
    "lz": "Has L_z between {membership[lz][0]:g} and {membership[lz][1]:g} kpc km/s",
    "counted_once": "Stands for its star, where several surveys have it",
    "screen": "Is not ruled out by the quick screen of a large survey",
    "probable": "Is more likely Sgr's than not",
    "source_cuts": "Passes its own catalogue's cuts",
    "below_limit": "Is within its catalogue's limit on [M/H]",
    "metallicity": "Has a metallicity",
    "mh_error": "Has a metallicity error below {gradient[max_mh_error]:g} dex",
    "mh_agreement": "Has two metallicities that agree within {gradient[max_mh_tension]:g} sigma, if it has two",
    "ts_error": "Has a stripping-time error below {gradient[max_ts_error]:g} Gyr",
    "ts_range": "Has a stripping time that its simulation could give",
    "like_training": "Resembles some Sgr star of the simulations",
}
RECIPES = {
    "ensemble": "sgrdb's own networks, which allow for each star's errors and gaps, and also judge its membership",
    "paper": "the published method: a network trained without errors, and a Gaussian fit to the members",
    "paper-noisy": "the published method's variant that is trained with survey-like errors",
}
VARIABLES = {
    "ts": "stripping time, per Gyr",
    "energy_rank": "initial binding energy, from the most bound star to the least",
    "initial_radius": "initial radius in the dwarf, per kpc",
}
COMPONENTS = {
    "sgr": "Sagittarius",
    "sgr2": "Sagittarius, second part",
    "gse": "Gaia-Sausage-Enceladus",
    "halo": "Smooth halo",
    "orphan": "Orphan stream",
}


def step_words(run: Record) -> dict[str, str]:
    """With the cuts of each source, whose own conditions are in the settings."""
    own = {row["step"]: f"Passes its catalogue's own cut '{row['step']}'" for row in run["funnel"]}
    return own | {name: text.format_map(run["settings"]) for name, text in _STEPS.items()}
