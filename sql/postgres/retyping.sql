-- The COLLATE clause that {column} of {table} needs to keep its collation under a new type. No row for a domain.
SELECT (SELECT format('COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation
        WHERE oid = attcollation AND oid <> typcollation)
FROM pg_attribute
JOIN pg_type t ON t.oid = atttypid
WHERE attrelid = {table}::regclass AND attname = {column} AND typtype = 'b'
