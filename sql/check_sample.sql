-- The stars for one robustness check: each once, past the quality cuts, with the distances scaled by
-- $scale and, if $survey_mh, the surveys' own metallicities. Only the cuts in $redone are made anew.
SELECT * EXCLUDE (reason), NULL::TEXT AS reason
FROM (
    SELECT
        survey, source_id, ra, dec, pmra, pmra_error, pmdec, pmdec_error, pmra_pmdec_corr, vlos, vlos_error,
        distance * $scale AS distance,
        distance_error * $scale AS distance_error,
        if($survey_mh, mh_survey, mh) AS mh,
        if($survey_mh, mh_survey_error, mh_error) AS mh_error,
        mh_survey, mh_survey_error, use_mh_error, use_mh_agreement, reason
    FROM survey_stars
    ANTI JOIN duplicates USING (spectrum)
    INNER JOIN uses USING (survey)
    WHERE pass_distance_error AND coalesce(list_contains($redone, reason), true)
)
WHERE mh < $max_mh AND distance > $min_distance
ORDER BY source_id, ra, dec
