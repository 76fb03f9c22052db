-- Every table that a pattern may match, and whether it is in the default schema.
SELECT table_schema, table_name, CASE WHEN table_schema = CURRENT_SCHEMA() THEN 't' ELSE 'f' END
FROM information_schema.tables
WHERE table_type = 'BASE TABLE'
