-- The rows of spectra, with the distance and metallicity of the row of distances that has their key.
-- Where a key repeats, the most precise distance wins, and its own metallicity comes with it.
WITH usable AS (
    FROM distances WHERE key IS NOT NULL AND reason IS NULL AND distance_error / distance IS NOT NULL
),

repeated AS (
    SELECT key FROM usable GROUP BY key HAVING count(*) > 1
),

chosen AS (
    FROM usable ANTI JOIN repeated USING (key)
    UNION ALL
    FROM usable SEMI JOIN repeated USING (key)
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY distance_error / distance, distance, mh, mh_error, source_id) = 1
)

SELECT
    s.* EXCLUDE (key) REPLACE (
        d.distance AS distance,
        sqrt(d.distance_error ** 2 + (d.distance * $their_distance_floor) ** 2) AS distance_error,
        if($their_mh, d.mh, s.mh) AS mh,
        if($their_mh, sqrt(d.mh_error ** 2 + $their_mh_floor ** 2), s.mh_error) AS mh_error,
        d.source_id AS distance_source_id
    )
FROM spectra AS s
LEFT JOIN chosen AS d ON s.key = d.key
