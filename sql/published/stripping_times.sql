-- One row per member and model. Key: star, model. `reason` says why it is not in that model's fit.
SELECT
    star, source_id, survey, survey_id, model, simulation,
    * EXCLUDE (star, source_id, survey, survey_id, model, simulation, spectrum, is_primary, mh_survey, mh_survey_error, reason),
    reason
FROM timed
WHERE is_primary
