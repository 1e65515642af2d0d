-- One row per member and model, with the cuts that the gradient fit makes. The use_ columns say which
-- errors the member's survey has. The ensemble's fit needs no cut on ts, since it takes whole posteriors.
SELECT
    * EXCLUDE (use_mh_error, use_mh_agreement),
    $max_mh::DOUBLE AS mh_limit,
    mh IS NOT NULL AS pass_metallicity,
    CASE WHEN use_mh_error THEN
        coalesce(mh_error < $max_mh_error AND coalesce(mh_survey_error < $max_mh_error, NOT use_mh_agreement), false)
    END AS pass_mh_error,
    CASE WHEN use_mh_agreement THEN
        coalesce(abs(mh - mh_survey) < $max_mh_tension * sqrt(mh_error ** 2 + mh_survey_error ** 2) OR mh = mh_survey, false)
    END AS pass_mh_agreement,
    CASE WHEN NOT $is_ensemble THEN coalesce(ts_error < $max_ts_error, false) END AS pass_ts_error,
    CASE WHEN NOT $is_ensemble THEN coalesce(ts BETWEEN $earliest AND 0, false) END AS pass_ts_range,
    NOT is_outlier AS pass_like_training
FROM timed
