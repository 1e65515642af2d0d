-- One row per row of observed(spectrum, source_id): a number that all rows of the same star share.
-- It is the Gaia id. A row without one borrows that of its nearest neighbour in pairs or, failing that,
-- takes a negative number from the first row at its place.
WITH borrowed AS (
    SELECT
        p.target AS spectrum,
        coalesce(
            (min((p.separation, o.source_id)) FILTER (o.source_id IS NOT NULL))[2],
            -1 - min(p.source)
        ) AS identity
    FROM pairs AS p
    INNER JOIN observed AS o ON p.source = o.spectrum
    GROUP BY p.target
)

SELECT spectrum, coalesce(observed.source_id, borrowed.identity) AS identity
FROM observed LEFT JOIN borrowed USING (spectrum)
