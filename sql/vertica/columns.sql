-- The columns of every table and view called {name}, those of the current schema first.
SELECT table_schema, table_name, is_view, LOWER(table_schema) IN (LOWER(CURRENT_SCHEMA()), 'public'),
       column_name, is_nullable, fill, data_type
FROM (
  SELECT table_schema, table_name, FALSE AS is_view, column_name, is_nullable, data_type, ordinal_position,
         CASE WHEN is_identity THEN 'computed' WHEN column_default <> '' THEN 'default' ELSE 'null' END AS fill
  FROM v_catalog.columns
  WHERE LOWER(table_name) = LOWER({name})
  UNION ALL
  SELECT table_schema, table_name, TRUE, column_name, TRUE, data_type, ordinal_position, 'null'
  FROM v_catalog.view_columns
  WHERE LOWER(table_name) = LOWER({name})
) AS found
ORDER BY CASE WHEN table_schema = CURRENT_SCHEMA() THEN 0 ELSE 1 END, table_schema, table_name, ordinal_position
