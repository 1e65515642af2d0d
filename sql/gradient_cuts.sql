-- One row per member and model, with the cuts that the gradient fit makes.
SELECT
    *,
    mh IS NOT NULL AS pass_metallicity,
    CASE WHEN $use_mh_error THEN
        coalesce(mh_error < $max_mh_error AND coalesce(mh_survey_error < $max_mh_error, NOT $use_mh_agreement), false)
    END AS pass_mh_error,
    CASE WHEN $use_mh_agreement THEN
        coalesce(abs(mh - mh_survey) < $max_mh_tension * sqrt(mh_error ** 2 + mh_survey_error ** 2) OR mh = mh_survey, false)
    END AS pass_mh_agreement,
    coalesce(ts_error < $max_ts_error, false) AS pass_ts_error,
    coalesce(ts BETWEEN $earliest AND 0, false) AS pass_ts_range
FROM timed
