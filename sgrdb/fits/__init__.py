"""Bayesian fits in NumPyro."""
