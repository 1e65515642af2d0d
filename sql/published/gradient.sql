-- One row per model and sample.
SELECT model, sample, * EXCLUDE (model, sample, variant) FROM fits WHERE variant IS NULL
