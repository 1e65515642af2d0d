"""The methods as an astronomer would write them with today's libraries."""

from pathlib import Path
from typing import Any

import numpy as np


def monte_carlo(values: np.ndarray, errors: np.ndarray, draws: int = 100) -> np.ndarray:
    """(N, draws, 6) observables."""
    noise = np.random.default_rng(0).standard_normal((4, len(values), draws))
    noise[2] = errors[:, 4:] * noise[1] + np.sqrt(1 - errors[:, 4:] ** 2) * noise[2]
    drawn = np.repeat(values[:, None], draws, axis=1)
    drawn[..., 2:] += noise.transpose(1, 2, 0) * errors[:, None, :4]
    drawn[..., 2] = np.abs(drawn[..., 2])
    return drawn


def astropy_orbits(values: np.ndarray, errors: np.ndarray, actions: Any) -> np.ndarray:
    """(percentile, N, 6) of L and of whatever `actions` gives for phase space."""
    import astropy.units as u
    from astropy.coordinates import ICRS, CartesianDifferential, Galactocentric

    ra, dec, distance, pmra, pmdec, vlos = monte_carlo(values, errors).reshape(-1, 6).T
    frame = Galactocentric(
        galcen_distance=8.122 * u.kpc,
        z_sun=20.8 * u.pc,
        galcen_v_sun=CartesianDifferential([11.1, 245, 7.25] * u.km / u.s),
    )
    stars = ICRS(
        ra * u.deg,
        dec * u.deg,
        distance * u.kpc,
        pm_ra_cosdec=pmra * u.mas / u.yr,
        pm_dec=pmdec * u.mas / u.yr,
        radial_velocity=vlos * u.km / u.s,
    ).transform_to(frame)
    xv = np.vstack([stars.cartesian.xyz.value, stars.velocity.d_xyz.value]).T
    found = np.hstack([np.cross(xv[:, :3], xv[:, 3:]), actions(xv)]).reshape(len(values), -1, 6)
    return np.percentile(np.nan_to_num(found, nan=1e9), [50, 16, 84], axis=1)


def plain_network(model: Any) -> Any:
    import torch
    from safetensors.torch import load_file

    weights = load_file(model.folder / "weights.safetensors")
    layers = torch.nn.Sequential(
        *(layer for width in (6, 256, 256) for layer in (torch.nn.Linear(width, 256), torch.nn.ReLU())),
        torch.nn.Linear(256, 2),
    )
    layers.load_state_dict(
        {name.removeprefix("layers."): value for name, value in weights.items() if name.startswith("layers.")}
    )
    return lambda batch: layers((batch - weights["centre"]) / weights["scale"])


def plain_ensemble(path: Path) -> np.ndarray:
    """p_sgr of every row of a Parquet file, by the ensemble's weights in plain torch. The features are sgrdb's."""
    import pyarrow.parquet as pq
    import torch
    from safetensors.torch import load_file

    from sgrdb.dynamics.draws import Observations
    from sgrdb.networks.ensemble import OTHER_PRIORS, TRAINING_SHARES
    from sgrdb.networks.features import features, usable
    from sgrdb.networks.model import find_model

    weights, found = load_file(find_model("ensemble").folder / "weights.safetensors"), []
    inputs = torch.tensor(features(usable(Observations.from_table(pq.read_table(path)))))
    with torch.no_grad():
        for batch in inputs.split(1024):
            x = batch.expand(5, -1, -1)
            for layer in range(6):
                x = torch.baddbmm(weights[f"biases.{layer}"], x, weights[f"weights.{layer}"])
                x = torch.nn.functional.silu(x) if layer < 5 else x
            found.append(x[..., 65:70].softmax(-1).mean(0).numpy())
    odds = np.concatenate(found) / TRAINING_SHARES * [0.06, 0.94, *OTHER_PRIORS]
    return odds[:, 0] / odds.sum(axis=1)


def torch_times(network: Any, values: np.ndarray, errors: np.ndarray, batch: int) -> tuple[np.ndarray, np.ndarray]:
    import torch

    with torch.no_grad():
        drawn = torch.tensor(monte_carlo(values, errors).reshape(-1, 6), dtype=torch.float32)
        mean, log_variance = (
            torch.cat([network(part) for part in drawn.split(batch)]).reshape(len(values), -1, 2).numpy().T
        )
    return mean.mean(axis=0), np.sqrt(np.exp(log_variance.clip(-9.2, 2.2)).mean(axis=0) + mean.var(axis=0, ddof=1))


def latent_fit(
    ts: np.ndarray, ts_error: np.ndarray, mh: np.ndarray, mh_error: np.ndarray, chains: int = 2, samples: int = 500
) -> np.ndarray:
    """(chain, draw) of the slope, sampling each star's true time. The priors are sgrdb's."""
    import jax
    import numpyro
    import numpyro.distributions as dist
    from numpyro.infer import MCMC, NUTS, init_to_value

    from sgrdb.fits.paper import prior

    def model() -> None:
        p = prior()
        with numpyro.plate("stars", len(ts)):
            true = numpyro.sample(
                "true", dist.MixtureSameFamily(dist.Categorical(p["weights"]), dist.Normal(p["means"], p["widths"]))
            )
            numpyro.sample("ts", dist.Normal(true, ts_error), obs=ts)
            numpyro.sample(
                "mh", dist.Normal(p["intercept"] + p["slope"] * true, jax.numpy.hypot(p["scatter"], mh_error)), obs=mh
            )

    with jax.enable_x64(True):
        kernel = NUTS(model, init_strategy=init_to_value(values={"true": ts}))
        sampler = MCMC(
            kernel,
            num_warmup=500,
            num_samples=samples,
            num_chains=chains,
            chain_method="sequential",
            progress_bar=False,
        )
        sampler.run(jax.random.key(0))
        return np.asarray(sampler.get_samples(group_by_chain=True)["slope"])
