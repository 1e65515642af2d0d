"""Checks of the models against injected truths."""
