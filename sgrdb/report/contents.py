"""The report's figures, each by the name of the function that draws it, and their captions."""

FIGURES = {
    "gradient": (
        "Metallicity against stripping time for the stars in each fit, with the fitted line and its 68% credible band. "
        "The ensemble's line is that of the population before the cut on [M/H], so it can lie above the points."
    ),
    "corner": (
        "The posterior of each model's fit to all stars, with 68% and 95% contours. "
        "It holds the statistical error only."
    ),
    "velocities": (
        "Members in four bins of metallicity, over sgrdb's fiducial simulation. Blue stars were stripped more than "
        "2 Gyr ago, and red ones since. The ensemble's outliers, whose times are unknown, are left out."
    ),
    "predictions": "Each model on simulated test particles, half of them from the old wrap.",
    "graph": (
        "The two fits. Circles are fitted, grey ones observed, and bare symbols given. In the ensemble's, c is a "
        "star's population, x its observation, and z its survey's zero point."
    ),
    "selection": "The cuts in angular momentum and in actions.",
    "mixture": (
        "The mixture's sample in angular momentum, with each component's two-sigma ellipse; tiny ones are enlarged."
    ),
    "phase_space": (
        "Members by the cuts or the mixture, on the sky and in phase space, by the nearest particle's stripping time."
    ),
    "orbital_poles": "The same stars' orbital poles, relative to the dwarf's, along the stream.",
}
