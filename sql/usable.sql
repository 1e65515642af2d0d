-- The rows, and whether each has all of phase space, with errors.
SELECT
    *,
    pmra + pmra_error + pmdec + pmdec_error IS NOT NULL AS pass_proper_motion,
    vlos + vlos_error IS NOT NULL AS pass_vlos,
    distance + distance_error IS NOT NULL AS pass_distance
FROM rows
