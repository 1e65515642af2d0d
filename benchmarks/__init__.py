"""sgrdb beside its peers. `make bench` runs them all and rewrites the table in docs/speed.md."""
