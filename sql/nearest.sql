-- One row per target in pairs: its nearest source, the lowest id in a tie, and the number of sources.
WITH crowded AS (
    SELECT target FROM pairs GROUP BY target HAVING count(*) > 1
)

SELECT target, source, separation, 1::INTEGER AS n_candidates
FROM pairs ANTI JOIN crowded USING (target)
UNION ALL
SELECT target, min((separation, source))[2], min(separation), count(DISTINCT source)::INTEGER
FROM pairs SEMI JOIN crowded USING (target)
GROUP BY target
