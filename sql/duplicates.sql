-- The rows of survey_stars that give way to another survey's row of the same star.
-- A member is preferred, then a row past the quality cuts, then the more precise distance.
WITH repeated AS (
    SELECT identity FROM identities GROUP BY identity HAVING count(DISTINCT spectrum >> 52) > 1
)

SELECT spectrum
FROM survey_stars
INNER JOIN identities USING (spectrum)
SEMI JOIN repeated USING (identity)
QUALIFY 1 < row_number() OVER (
    PARTITION BY identity
    ORDER BY NOT is_member, NOT list_contains($membership_steps, reason), distance_error / distance, survey, spectrum
)
