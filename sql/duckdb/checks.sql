-- The CHECK constraints of a table, each with the columns that it reads.
SELECT expression, to_json(constraint_column_names)
FROM duckdb_constraints()
WHERE database_name = current_database() AND schema_name = {schema} AND table_name = {name} AND constraint_type = 'CHECK'
