-- For one table: its partition and group expressions, then its primary key's columns in order, and whether it is enabled.
SELECT t.partition_expression, t.partition_group_expression, k.column_name, k.is_enabled
FROM v_catalog.tables t
LEFT JOIN v_catalog.primary_keys k ON k.table_schema = t.table_schema AND k.table_name = t.table_name
WHERE t.table_schema = {schema} AND t.table_name = {name}
ORDER BY k.ordinal_position
