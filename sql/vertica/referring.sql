-- The tables with a foreign key that refers to {schema}.{name}.
SELECT DISTINCT table_name FROM v_catalog.constraint_columns
WHERE reference_table_schema = {schema} AND reference_table_name = {name} AND constraint_type = 'f'
