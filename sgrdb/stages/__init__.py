"""The steps of a run: what each needs, and the jobs that make it."""
