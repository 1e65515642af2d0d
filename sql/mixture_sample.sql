-- One row per star with an orbit. The mixture's sample is those in its volume that have good astrometry:
-- the cuts in $harmless, on metallicity, distance error and orbit, do not keep a star out.
SELECT momenta.* REPLACE (
    in_mixture_sample AND coalesce(list_contains($harmless, stars.reason), true) AS in_mixture_sample
)
FROM momenta INNER JOIN stars USING (spectrum)
ORDER BY spectrum
