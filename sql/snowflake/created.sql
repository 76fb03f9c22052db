-- Snowflake shows no id, but the moment of a table's creation stays with it through a rename.
SELECT TO_VARCHAR(CONVERT_TIMEZONE('UTC', created), 'YYYY-MM-DD HH24:MI:SS.FF9')
FROM information_schema.tables
WHERE table_schema = {schema} AND table_name = {name}
