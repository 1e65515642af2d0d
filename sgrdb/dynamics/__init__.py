"""Frames, Monte Carlo draws, potentials and actions."""
