-- For each foreign key of the tables in {schema}: its table, then the schema and name of the table that it refers to.
SELECT table_name, referenced_table_schema, referenced_table_name
FROM information_schema.key_column_usage
WHERE table_schema = {schema} AND referenced_table_name IS NOT NULL
