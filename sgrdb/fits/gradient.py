"""From a sample of stars to the gradient, its errors and its check, by the method that suits the model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from sgrdb.fits import ensemble, paper, predictive
from sgrdb.fits.convergence import Posterior
from sgrdb.fits.posterior import PASSAGE_NAMES, TIMES, Grid, Posteriors
from sgrdb.fits.problem import Measured, Problem, column
from sgrdb.fits.result import FITTED, Fit
from sgrdb.fits.settings import Request
from sgrdb.fits.traced import Stars

_QUARTERS = ("rank 0 to 0.25", "rank 0.25 to 0.5", "rank 0.5 to 0.75", "rank 0.75 to 1")
_MIN_LEVER = 0.25  # of the whole sample's; a subset with less says little of the slope
_MIN_PASSAGE = 5  # stars; with fewer, a mean would be the prior's


def _estimates(draws: dict[str, np.ndarray]) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, values in draws.items():
        found |= {name: float(np.median(values)), f"{name}_error": float(np.std(values, ddof=1))}
    return found


def _fit(posterior: Posterior, draws: dict[str, np.ndarray], check: predictive.Check, limits: str | None) -> Fit:
    facts = posterior.diagnostics | {"limits": limits}
    if facts["status"] != "ok":
        return Fit(facts, draws)
    facts |= check.facts | {"status": "ok" if check.passed else "poor fit"} | _estimates(draws)
    return Fit(facts | {"slope_error_statistical": facts.get("slope_error")}, draws, check.histograms)


def _groups(labels: np.ndarray, names: Any, prefix: str = "") -> dict[str, np.ndarray]:
    return {prefix + name: labels == k for k, name in enumerate(names)}


def _measured(stars: pa.Table, request: Request) -> Measured:
    """Limits that come with the stars were found from all of their source, which shows a cut better than Sgr's do."""
    measured, has_limits = Measured.stated(stars, request.quantity), f"{request.quantity}_max" in stars.column_names
    return measured.with_noticed_limits() if request.is_metallicity and not has_limits else measured


def paper_gradient(stars: pa.Table, request: Request) -> Fit:
    """The published fit. It has nothing to say of single passages, so those come from the default one."""
    ts, ts_error = column(stars, "ts", np.nan), column(stars, "ts_error", 0)
    measured = _measured(stars, request)
    if request.against == "passage":
        problem = Problem(measured, TIMES, line=False)
        return _sampled(problem, problem.stars(paper.on_grid(ts, ts_error), np.zeros(len(ts))), request)[0]
    # The priors suit a metallicity, so any other quantity is given its size.
    unit = 1.0 if request.is_metallicity else np.std(measured.values) / 0.4
    zero = 0.0 if request.is_metallicity else np.mean(measured.values) + unit
    y, sampling = (measured.values - zero) / unit, request.sampling
    posterior = paper.fit_paper(
        ts, ts_error, y, measured.errors / unit, seed=request.seed, warmup=sampling.warmup, samples=sampling.samples
    )
    draws = {name: unit * posterior.draws[name] + zero * (name == "intercept") for name in FITTED}
    rows = predictive.some_stars(len(ts))

    def predicted(p: dict[str, Any]) -> predictive.Predicted:
        below = paper.cdf(p, ts[rows], ts_error[rows], measured.errors[rows] / unit)
        return lambda values: below((values - zero) / unit)

    check = predictive.check(
        measured.values[rows],
        map(predicted, predictive.some_draws(posterior.draws)),
        _groups(np.digitize(ts[rows], paper.WINDOWS[1:, 0]), PASSAGE_NAMES[:3]),
        _groups(measured.source[rows], measured.source_names, "source "),
    )
    return _fit(posterior, draws, check, None)


class EnsembleProblem(Problem):
    """A column `sgr_prior` gives each star a prior of its own. Any grid but TIMES has the cells of RANKS."""

    def __init__(
        self, stars: pa.Table, posteriors: Posteriors, sgr_prior: float, request: Request, grid: Grid = TIMES
    ) -> None:
        super().__init__(_measured(stars, request), grid, line=request.against != "passage")
        self._posteriors, self._prior = posteriors, column(stars, "sgr_prior", sgr_prior).clip(1e-4, 0.99)

    def of(self, seeds: slice = slice(None)) -> Stars:
        times, ranks, field_ratio = self._posteriors.of(seeds)
        return self.stars(times if self.grid is TIMES else ranks, field_ratio * (1 - self._prior) / self._prior)

    def best_slope(self) -> float:
        return float(self.unit * self.sampler.best(self.of(), self.starts)["slope"])


def ensemble_gradient(
    stars: pa.Table, posteriors: Posteriors, sgr_prior: float, simulation_error: float, request: Request, grid: Grid
) -> Fit:
    """The default fit. A column `passes_cuts` says which stars the paper's four cuts would have chosen."""
    problem = EnsembleProblem(stars, posteriors, sgr_prior, request, grid)
    data = problem.of()
    fit, posterior = _sampled(problem, data, request)
    if "slope" not in fit.facts:
        return fit

    def best_slope(other: Stars) -> float:
        return float(problem.unit * problem.sampler.nearby_mode(other, posterior)["slope"])

    seeds = [best_slope(problem.of(slice(k, k + 1))) for k in range(len(posteriors.times))]
    stricter = [column(stars, "passes_cuts", 0) > 0, data["chances"][4] < 0.1]
    parts = {
        "slope_error_simulation": simulation_error * abs(fit.facts["slope"]),
        "slope_error_training": float(np.std(seeds, ddof=1)),
        "slope_error_selection": _selection_error(data, stricter, best_slope, fit.facts["slope_error"]),
    }
    total = float(np.linalg.norm([fit.facts["slope_error"], *parts.values()]))
    return fit.having(**parts, slope_error=total)


def _selection_error(
    stars: Stars, subsets: list[np.ndarray], best_slope: Callable[[Stars], float], error: float
) -> float:
    """The most that a stricter choice of stars moves the slope, less in quadrature what chance would move it.

    Chance's variance is the subset's less the whole's (Hausman 1978), and goes as one over the lever arm.
    """
    x, whole, excess = (stars["chances"] * stars["x"]).sum(axis=0) / stars["chances"][:4].sum(axis=0), None, [0.0]
    for rows in subsets:
        lever = x[rows].var() * rows.sum() / (x.var() * len(x)) if rows.any() and x.var() else 0
        if lever > _MIN_LEVER and not rows.all():
            whole = best_slope(stars) if whole is None else whole
            moved = best_slope({name: values[..., rows] for name, values in stars.items()}) - whole
            excess.append(moved**2 - error**2 * (1 / lever - 1))
    return float(np.sqrt(max(excess)))


def _sampled(problem: Problem, stars: Stars, request: Request) -> tuple[Fit, Posterior]:
    """The default fit, with its statistical errors."""
    sampling, measured, rows = request.sampling, problem.measured, predictive.some_stars(len(stars["y"]))
    posterior = problem.sampler.sample(stars, problem.starts, request.seed, sampling.warmup, sampling.samples)
    some = {name: values[..., rows] for name, values in stars.items()}
    chosen = predictive.some_draws(posterior.draws)

    def predicted(p: dict[str, Any]) -> predictive.Predicted:
        below = ensemble.cdf(p, some)
        return lambda values: below(problem.standard(values))

    likeliest = some["chances"][:4].argmax(axis=0)
    check = predictive.check(
        measured.values[rows],
        map(predicted, chosen),
        _groups(likeliest, PASSAGE_NAMES if problem.grid is TIMES else _QUARTERS),
        _groups(measured.source[rows], measured.source_names, "source "),
    )
    counts = np.array([ensemble.memberships(p, some).sum(axis=1) for p in chosen])
    shares = counts / counts.sum(axis=1, keepdims=True)
    if not problem.line:
        facts = _fit(posterior, {}, check, measured.limits()).facts
        total = counts.sum(axis=1).mean() * len(stars["y"]) / len(some["y"])
        passages = _passages(problem, posterior, shares, total) if "predictive_p" in facts else None
        return Fit(facts | {"passages": passages}), posterior
    means, spreads = problem.moments(posterior.draws)
    draws = {
        "slope": problem.unit * posterior.draws["slope"],
        "intercept": means[..., 0],
        "scatter": np.sqrt(spreads**2 @ shares.mean(axis=0)),
    }
    return _fit(posterior, draws, check, measured.limits()), posterior


def _passages(problem: Problem, posterior: Posterior, shares: np.ndarray, total: float) -> list[dict[str, Any]]:
    """A share's error is that of which star belongs where, and that of counting."""
    (means, spreads), rows = problem.moments(posterior.draws), []
    for c, name in enumerate(PASSAGE_NAMES):
        share = float(shares[:, c].mean())
        error = float(np.sqrt(shares[:, c].var() + share * (1 - share) / total))
        row = {"passage": name, "n_expected": float(share * total), "share": share, "share_error": error}
        enough = share * total >= _MIN_PASSAGE
        rows.append(row | (_estimates({"mh_mean": means[..., c], "mh_spread": spreads[..., c]}) if enough else {}))
    return rows
