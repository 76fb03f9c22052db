-- The columns of every table and view called {name}. The catalogue shows a generated column as one with a default.
SELECT c.schema_name, c.table_name, t.table_oid IS NULL, c.schema_name = current_schema(),
       c.column_name, c.is_nullable,
       CASE WHEN c.column_default IS NULL THEN 'null' ELSE 'default' END,
       c.data_type
FROM duckdb_columns() c
LEFT JOIN duckdb_tables() t ON t.table_oid = c.table_oid
WHERE c.database_name = current_database() AND lower(c.table_name) = lower({name})
ORDER BY c.table_oid, c.column_index
