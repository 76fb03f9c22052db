-- A table's unique keys, and its foreign keys to other tables: name, columns, parent, parent's columns.
SELECT constraint_name, to_json(constraint_column_names),
       '"' || array_to_string([replace(part, '"', '""') FOR part IN [database_name, schema_name]], '"."')
           || '"."' || replace(referenced_table, '"', '""') || '"',
       to_json(referenced_column_names)
FROM duckdb_constraints()
WHERE database_name = current_database() AND schema_name = {schema} AND table_name = {name}
  AND (constraint_type IN ('PRIMARY KEY', 'UNIQUE') OR (constraint_type = 'FOREIGN KEY' AND referenced_table <> table_name))
ORDER BY constraint_type <> 'PRIMARY KEY', constraint_index
