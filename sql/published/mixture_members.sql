-- One row per star in the mixture's sample, whatever its probability. Key: star.
SELECT
    s.star, s.source_id, s.survey, s.survey_id, s.ra, s.dec, s.distance, s.pmra, s.pmdec, s.vlos, s.mh, s.is_member,
    m.* EXCLUDE (spectrum, survey),
    geometry.* EXCLUDE (star)
FROM momenta AS m
INNER JOIN survey_stars AS s USING (spectrum)
ANTI JOIN duplicate_rows USING (spectrum)
LEFT JOIN geometry USING (star)
WHERE m.in_mixture_sample
ORDER BY star
