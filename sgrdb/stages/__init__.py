"""The jobs of a run: each writes files into a folder of the store, and returns facts."""
