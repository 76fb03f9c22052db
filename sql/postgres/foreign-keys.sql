-- For each foreign key of the tables in {schema}: its table, then the schema and name of the table that it refers to.
SELECT child.relname, (SELECT nspname FROM pg_namespace WHERE oid = parent.relnamespace), parent.relname
FROM pg_constraint
JOIN pg_class child ON child.oid = conrelid
JOIN pg_class parent ON parent.oid = confrelid
WHERE contype = 'f' AND child.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = {schema})
