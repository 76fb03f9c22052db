-- For each foreign key of the tables in {schema}: its table, then the schema and name of the table that it refers to.
SELECT table_name, reference_table_schema, reference_table_name
FROM v_catalog.constraint_columns
WHERE table_schema = {schema} AND constraint_type = 'f'
