-- One row per input file.
SELECT unnest(from_json(record -> 'sources', '[{
    "source": "TEXT", "kind": "TEXT", "address": "TEXT", "checksum": "TEXT", "rows": "BIGINT"
}]'), recursive := true)
FROM record
