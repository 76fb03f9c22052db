-- The columns of every table and view called {name}, those of the current schema first, and what else a load asks of a table.
SELECT table_schema, table_name, is_view, LOWER(table_schema) IN (LOWER(CURRENT_SCHEMA()), 'public'),
       column_name, is_nullable, fill, data_type,
       table_id, LOWER(table_schema) = LOWER(CURRENT_SCHEMA()), is_temporary, is_external, is_sequenced
FROM (
  SELECT c.table_schema, c.table_name, FALSE AS is_view, column_name, is_nullable, data_type, ordinal_position,
         CASE WHEN is_identity THEN 'computed' WHEN column_default <> '' THEN 'default' ELSE 'null' END AS fill,
         c.table_id, is_temp_table AS is_temporary, table_definition <> '' AS is_external,
         LOWER(column_default) LIKE '%nextval%' AS is_sequenced
  FROM v_catalog.columns c
  JOIN v_catalog.tables t ON t.table_id = c.table_id
  WHERE LOWER(c.table_name) = LOWER({name})
  UNION ALL
  SELECT table_schema, table_name, TRUE, column_name, TRUE, data_type, ordinal_position, 'null', table_id, FALSE, FALSE, FALSE
  FROM v_catalog.view_columns
  WHERE LOWER(table_name) = LOWER({name})
) AS found
ORDER BY CASE WHEN table_schema = CURRENT_SCHEMA() THEN 0 ELSE 1 END, table_schema, table_name, ordinal_position
