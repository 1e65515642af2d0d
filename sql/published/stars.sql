-- One row per matched star. Key: star.
SELECT
    s.star, s.source_id, s.survey,
    s.* EXCLUDE (spectrum, star, source_id, survey, reason),
    classified.p_sgr,
    momenta.p_mixture,
    coalesce(momenta.in_mixture_sample, false) AS in_mixture_sample,
    coalesce(t.in_gradient, false) AS in_gradient,
    s.reason
FROM survey_stars AS s
ANTI JOIN duplicate_rows USING (spectrum)
LEFT JOIN classified USING (spectrum)
LEFT JOIN momenta USING (spectrum)
LEFT JOIN (FROM timed WHERE model = (SELECT record ->> 'model' FROM record)) AS t USING (spectrum)
