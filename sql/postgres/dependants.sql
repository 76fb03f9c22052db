-- What a DELETE of all of {table} would reach beyond it, or would miss.
SELECT conrelid::regclass::text, 'has a foreign key to it'
FROM pg_constraint
WHERE contype = 'f' AND confrelid = {table}::regclass AND conrelid <> confrelid AND conparentid = 0
UNION ALL
SELECT inhrelid::regclass::text, 'inherits from it'
FROM pg_inherits
JOIN pg_class ON oid = inhrelid
WHERE inhparent = {table}::regclass AND NOT relispartition
UNION ALL
SELECT 'row security', 'hides some of its rows from this user'
WHERE row_security_active({table}::regclass)
