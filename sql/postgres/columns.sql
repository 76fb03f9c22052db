-- The columns of every table and view that has one of these {names}. Each ends with its type, as types.sql gives it where
-- the type is built in, and then as types.sql takes it.
-- Planning a join of the catalogue takes longer than running it, so OFFSET 0 keeps each look-up apart.
SELECT (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace), c.relname, c.relkind IN ('v', 'm', 'S'),
       pg_table_is_visible(c.oid),
       a.attname,
       -- A child table may drop NOT NULL, and a foreign one does not enforce it.
       NOT a.attnotnull OR c.relkind = 'f' OR (c.relkind = 'r' AND c.relhassubclass)
         -- Under NOT VALID it binds the rows that are written, but not those that are read.
         OR ({side} = 'source' AND EXISTS (SELECT FROM pg_constraint
                                           WHERE conrelid = c.oid AND contype = 'n' AND conkey[1] = a.attnum AND NOT convalidated
                                           OFFSET 0)),
       CASE WHEN a.attgenerated <> '' THEN 'computed'
            WHEN a.atthasdef OR a.attidentity <> '' THEN 'default'
            ELSE 'null' END,
       -- These numbers are reserved for the server's own types, none of which is a domain.
       format_type(a.atttypid, a.atttypmod), CASE WHEN a.atttypid < 10000 THEN 'builtin' END,
       a.atttypid, a.atttypmod
FROM pg_class c,
LATERAL (SELECT attnum, attname, attnotnull, attgenerated, atthasdef, attidentity, atttypid, atttypmod
         FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped OFFSET 0) AS a
WHERE c.relname = ANY ({names}::name[]) AND c.relkind IN ('r', 'p', 'f', 'v', 'm', 'S')
ORDER BY c.oid, a.attnum
