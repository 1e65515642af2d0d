-- One row per spectrum of a star that has several: how many it has, and whether this is the one to keep.
WITH repeated AS (
    SELECT identity, count(*)::INTEGER AS n_spectra FROM identities GROUP BY identity HAVING count(*) > 1
)

SELECT
    spectrum,
    n_spectra,
    1 = row_number() OVER (
        PARTITION BY identity
        ORDER BY
            reason IS NOT NULL,
            NOT (pass_proper_motion AND pass_vlos AND pass_distance),
            snr DESC, vlos_error, survey_id, vlos, distance, mh, spectrum
    ) AS is_best
FROM judged
INNER JOIN identities USING (spectrum)
INNER JOIN repeated USING (identity)
