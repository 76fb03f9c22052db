-- A table's storage engine, and whether that has transactions.
SELECT t.engine, e.transactions
FROM information_schema.tables t
JOIN information_schema.engines e ON e.engine = t.engine
WHERE t.table_schema = {schema} AND t.table_name = {name}
