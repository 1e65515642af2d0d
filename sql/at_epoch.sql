-- The positions of astrometry, moved along great circles by as many years of proper motion as the variable holds.
WITH moved AS (
    SELECT
        source_id,
        radians(coalesce(pmra, 0) * getvariable('years') / 3.6e6) AS east,
        radians(coalesce(pmdec, 0) * getvariable('years') / 3.6e6) AS north,
        cos(radians(dec)) - north * sin(radians(dec)) AS outward,
        (ra + degrees(atan2(east, outward)) + 360) % 360 AS new_ra,
        degrees(atan2(sin(radians(dec)) + north * cos(radians(dec)), sqrt(outward ** 2 + east ** 2))) AS new_dec
    FROM astrometry
)

SELECT source_id AS id, new_ra AS ra, new_dec AS dec FROM moved
