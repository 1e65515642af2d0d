-- The stars and the four cuts of Limberg et al. 2023. Those that need an orbit are NULL without one.
SELECT
    *,
    coalesce(distance > $min_distance, false) AS pass_far,
    CASE WHEN lz IS NOT NULL THEN coalesce(jz > $min_jz_over_jr * jr, false) END AS pass_polar,
    ly > $ly[1] AND ly < $ly[2] AS pass_ly,
    lz > $lz[1] AND lz < $lz[2] AS pass_lz
FROM stars
