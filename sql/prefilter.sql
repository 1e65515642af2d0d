-- The spectra, and whether each is worth looking up in Gaia: only those that can still pass a selection.
SELECT
    *,
    CASE WHEN $prefilter THEN
        vlos + vlos_error IS NOT NULL AND (NOT $distance_known OR coalesce(distance > $min_distance, false))
    END AS pass_prefilter
FROM spectra
