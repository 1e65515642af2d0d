"""Simulations of the stream, and what a survey would see of them."""
