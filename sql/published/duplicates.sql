-- One row per star and survey that gave way to another survey. Key: star, survey.
SELECT star, source_id, survey, * EXCLUDE (spectrum, star, source_id, survey)
FROM survey_stars SEMI JOIN duplicate_rows USING (spectrum)
