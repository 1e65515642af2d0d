-- The matched spectra, after usable.sql, and their quality cuts. A cut on a column that the source lacks is NULL.
SELECT
    * EXCLUDE (distance_source_id),
    CASE WHEN $use_same_source THEN coalesce(distance_source_id = source_id, true) END AS pass_same_source,
    -- Compared in single precision, in which Gaia stores it.
    CASE WHEN $use_ruwe THEN coalesce(ruwe::FLOAT <= $max_ruwe::FLOAT, false) END AS pass_ruwe,
    CASE WHEN $use_parallax THEN coalesce(parallax > $min_parallax, false) END AS pass_parallax,
    CASE WHEN $use_metal_poor THEN coalesce(mh < $max_mh, false) END AS pass_metal_poor,
    coalesce(distance_error / distance < $max_distance_error, false) AS pass_distance_error
FROM usable
