-- One row per survey and star that a model may fit: the members, and those that it takes to be probably Sgr's.
-- The paper's cuts on quality and orbit, in $sound, rule no star out. Its source's own cuts do, as does a doubtful match.
SELECT
    $model::TEXT AS model, $simulation::TEXT AS simulation,
    s.spectrum, star, source_id, s.survey, survey_id, ra, dec, distance, distance_error, vlos, vlos_error,
    pmra, pmra_error, pmdec, pmdec_error, pmra_pmdec_corr, parallax, parallax_error,
    mh, mh_error, mh_survey, mh_survey_error, is_member,
    coalesce(pass_far AND pass_polar AND pass_ly AND pass_lz, false) AS passes_cuts,
    coalesce(s.reason IN $sound, true) AND pass_same_source IS NOT FALSE AS is_sound,
    s.spectrum NOT IN (FROM duplicates) AS is_primary,
    times.* EXCLUDE (spectrum, survey, p_sgr, populations, populations_by_place, stands_for),
    classified.p_sgr, classified.sgr_prior,
    sources.* EXCLUDE (survey),
    NULL::TEXT AS reason
FROM stars AS s
INNER JOIN classified USING (spectrum)
INNER JOIN times USING (spectrum)
INNER JOIN sources ON s.survey = sources.survey
WHERE is_member OR classified.p_sgr > 0.5
