-- One row per robustness check of the default model; empty unless [gradient] checks = true.
SELECT variant, * EXCLUDE (variant, sample) FROM fits WHERE variant IS NOT NULL
