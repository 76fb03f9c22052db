-- For each foreign key of the tables in {schema}: its table, then the schema and name of the table that it refers to.
-- A key cannot leave its schema, and has its parent's name in the case in which that was typed.
SELECT k.table_name, t.schema_name, t.table_name
FROM duckdb_constraints() k
JOIN duckdb_tables() t ON t.schema_oid = k.schema_oid AND lower(t.table_name) = lower(k.referenced_table)
WHERE k.database_name = current_database() AND k.schema_name = {schema} AND k.constraint_type = 'FOREIGN KEY'
