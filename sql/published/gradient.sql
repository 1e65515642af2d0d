-- One row per model and sample.
SELECT unnest(from_json(record -> 'gradient', '[{
    "model": "TEXT", "sample": "TEXT", "n": "BIGINT",
    "slope": "DOUBLE", "slope_error": "DOUBLE", "intercept": "DOUBLE", "intercept_error": "DOUBLE",
    "scatter": "DOUBLE", "scatter_error": "DOUBLE",
    "status": "TEXT", "r_hat": "DOUBLE", "ess": "DOUBLE", "divergences": "INTEGER", "simulation": "TEXT"
}]'), recursive := true)
FROM record
