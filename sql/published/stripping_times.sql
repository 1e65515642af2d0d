-- One row per member and model. Key: star, model. `reason` says why it is not in that model's fit.
SELECT
    star, source_id, survey, survey_id, model, simulation,
    COLUMNS('^(ts|p_|energy_|is_outlier|pass_)'), mh, mh_error, in_gradient, reason
FROM timed
WHERE is_primary
