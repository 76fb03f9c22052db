-- Every table that a pattern may match, and whether it is in the default schema.
SELECT table_schema, table_name, LOWER(table_schema) = LOWER(CURRENT_SCHEMA())
FROM v_catalog.tables
WHERE NOT is_temp_table
