-- One row per star that passes the four cuts or has p_mixture above 0.5. Key: star.
SELECT survey_stars.star, placed.* EXCLUDE (spectrum, survey)
FROM placed
INNER JOIN survey_stars USING (spectrum)
ANTI JOIN duplicate_rows USING (spectrum)
