-- A table of the current database, or of {schema}, whose engine has no transactions.
SELECT t.table_name, t.engine
FROM information_schema.tables t
JOIN information_schema.engines e ON e.engine = t.engine AND e.transactions = 'NO'
WHERE t.table_schema IN (DATABASE(), {schema})
LIMIT 1
