-- One row per published table.
SELECT table_name AS "table", estimated_size AS "rows", comment AS holds
FROM duckdb_tables() WHERE NOT temporary
UNION ALL
SELECT view_name, NULL, comment FROM duckdb_views() WHERE NOT internal AND NOT temporary
ORDER BY ALL
