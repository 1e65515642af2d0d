-- One row per run, up to this one.
SELECT unnest(from_json(record -> 'runs', '[{
    "run": "INTEGER", "finished": "TIMESTAMP",
    "settings": "JSON", "models": "JSON", "sources": "JSON", "versions": "JSON", "timings": "JSON"
}]'), recursive := true)
FROM record
