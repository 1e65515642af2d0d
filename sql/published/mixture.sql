-- One row per component. The columns from `parameters` on describe the whole fit.
SELECT
    unnest(from_json(record -> 'mixture' -> 'components', '[{
        "component": "TEXT", "fraction": "DOUBLE", "lx": "DOUBLE", "ly": "DOUBLE", "lz": "DOUBLE",
        "sigma_x": "DOUBLE", "sigma_y": "DOUBLE", "sigma_z": "DOUBLE",
        "fraction_error": "DOUBLE", "lx_error": "DOUBLE", "ly_error": "DOUBLE", "lz_error": "DOUBLE",
        "sigma_x_error": "DOUBLE", "sigma_y_error": "DOUBLE", "sigma_z_error": "DOUBLE", "is_artefact": "BOOLEAN"
    }]'), recursive := true),
    unnest(from_json(record -> 'mixture', '{
        "parameters": "TEXT", "status": "TEXT", "n": "BIGINT", "r_hat": "DOUBLE", "ess": "DOUBLE", "divergences": "INTEGER",
        "log_evidence": "DOUBLE", "log_evidence_error": "DOUBLE", "momentum_range": ["DOUBLE"], "width_range": ["DOUBLE"]
    }'))
FROM record
