-- One row per matched star. Key: star.
SELECT
    s.star, s.source_id, s.survey,
    s.* EXCLUDE (spectrum, star, source_id, survey, reason),
    coalesce(t.in_gradient, false) AS in_gradient,
    s.reason
FROM survey_stars AS s
ANTI JOIN duplicate_rows USING (spectrum)
LEFT JOIN (FROM timed WHERE model = (SELECT record ->> 'model' FROM record)) AS t USING (spectrum)
