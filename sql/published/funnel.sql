-- One row per source and step. The steps of each model's fit branch off from the members.
SELECT unnest(from_json(record -> 'funnel', '[{
    "source": "TEXT", "position": "INTEGER", "step": "TEXT", "rows_in": "BIGINT", "rows_out": "BIGINT", "skipped": "BOOLEAN"
}]'), recursive := true)
FROM record
