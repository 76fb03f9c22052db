-- The primary and unique keys that {schema}.{name} enforces.
SELECT DISTINCT constraint_name FROM v_catalog.constraint_columns
WHERE LOWER(table_schema) = LOWER({schema}) AND table_name = {name} AND constraint_type IN ('p', 'u') AND is_enabled
