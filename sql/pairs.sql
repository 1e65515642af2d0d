-- One row per target and source that lie within $radius degrees of each other.
-- Reads targets(id, ra, dec) and sources(id, ra, dec), with 0 <= ra <= 360; NULLs match nothing.
--
-- The sky is cut into $zones bands of declination, and each band into cells, fewer towards the poles.
-- A source lies in one cell. A target is listed in every cell that its circle can touch, so an equality
-- join finds every pair, across cell edges, RA = 0 and the poles. A cell's number is a DOUBLE, which is exact
-- up to 10 million zones and spares the sources a cast.
WITH circles AS (
    SELECT
        id, ra, dec,
        -- An upper bound on the circle's half-width in RA, from cos(dec) >= 1 - |dec| / 90.
        least(180, 1.001 * $radius * 90 / greatest(90 - abs(dec) - $radius, 1e-12)) AS reach,
        unnest(generate_series(
            floor(greatest(dec - 1.001 * $radius + 90, 0) * ($zones / 180))::BIGINT,
            floor(least(dec + 1.001 * $radius + 90, 180) * ($zones / 180))::BIGINT
        )) AS zone
    FROM targets
    WHERE ra IS NOT NULL AND dec IS NOT NULL
),

spans AS (
    SELECT
        id, ra, dec, zone,
        2 * $zones + 1 - abs(4 * zone - 2 * $zones) AS cells,
        floor((ra - reach) * (1 / 360) * cells - 1e-6)::BIGINT AS first_cell,
        floor((ra + reach) * (1 / 360) * cells + 1e-6)::BIGINT AS last_cell
    FROM circles
),

target_cells AS (
    SELECT
        id, ra, dec,
        zone * 67108864::DOUBLE + (cells + unnest(generate_series(first_cell, least(last_cell, first_cell + cells - 1)))) % cells AS cell
    FROM spans
),

source_cells AS (
    SELECT
        id, ra, dec,
        floor((dec + 90) * ($zones / 180)) AS zone,
        zone * 67108864 + floor(ra * (1 / 360.000000000001) * (2 * $zones + 1 - abs(4 * zone - 2 * $zones))) AS cell
    FROM sources
)

SELECT
    t.id AS target,
    s.id AS source,
    -- The haversine formula, which stays exact at small angles.
    3600 * degrees(2 * asin(sqrt(
        pow(sin(radians(s.dec - t.dec) / 2), 2)
        + cos(radians(s.dec)) * cos(radians(t.dec)) * pow(sin(radians(s.ra - t.ra) / 2), 2)
    ))) AS separation
FROM source_cells AS s
INNER JOIN target_cells AS t ON s.cell = t.cell
WHERE abs(s.dec - t.dec) <= 1.001 * $radius AND separation <= 3600 * $radius
