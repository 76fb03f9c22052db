-- What has changed from transaction {oldest} to {youngest} that can give rows of {table} other values under their old xmin:
-- 'all' for the table itself, its columns or an enum, and else the id of each partition or child that joined or was rewritten.
WITH RECURSIVE span AS (SELECT age({youngest}::xid) AS nearest, age({oldest}::xid) AS furthest),
family (id, attached) AS (
  SELECT {table}::regclass::oid, false
  UNION
  SELECT inhrelid, attached OR age(pg_inherits.xmin) BETWEEN nearest AND furthest
  FROM span, pg_inherits JOIN family ON inhparent = id
)
SELECT CASE WHEN id = {table}::regclass THEN 'all' ELSE id::text END
FROM span, family JOIN pg_class c ON c.oid = id
WHERE attached OR age(c.xmin) BETWEEN nearest AND furthest
UNION
SELECT 'all'
FROM span, pg_attribute a
WHERE attrelid = {table}::regclass
  AND (age(a.xmin) BETWEEN nearest AND furthest
       OR EXISTS (SELECT FROM pg_type t, pg_enum e
                  WHERE t.oid = atttypid AND enumtypid IN (t.oid, t.typelem, t.typbasetype) AND age(e.xmin) BETWEEN nearest AND furthest))
