-- Every table that a pattern may match, and whether it is in the default schema.
SELECT schema_name, table_name, schema_name = 'main' FROM duckdb_tables() WHERE database_name = current_database()
