-- For one table: the first sort column of each superprojection, the primary key, the partition expression, and whether it is external.
SELECT 'sort', c.table_column_name
FROM v_catalog.projection_columns c
JOIN v_catalog.projections p ON p.projection_id = c.projection_id
WHERE c.table_schema = {schema} AND c.table_name = {name} AND c.sort_position = 0 AND p.is_super_projection
UNION
SELECT 'key', column_name FROM v_catalog.primary_keys WHERE table_schema = {schema} AND table_name = {name}
UNION
SELECT 'external', table_name FROM v_catalog.tables
WHERE table_schema = {schema} AND table_name = {name} AND table_definition <> ''
UNION
SELECT 'partition', partition_expression FROM v_catalog.tables
WHERE table_schema = {schema} AND table_name = {name} AND partition_expression <> ''
ORDER BY 1, 2
