-- The user's tables among {tables}, or else those that this session has locked, with their partitions and children. For
-- each: what changes when it is truncated, rewritten, renamed, attached or detached, whether it descends from another of
-- them, and whether it is foreign. A foreign child counts only if it is read.
WITH RECURSIVE family (id, given) AS (
  SELECT unnest(coalesce(nullif({tables}, '')::oid[], ARRAY(SELECT relation FROM pg_locks WHERE pid = pg_backend_pid()))), true
  UNION
  SELECT inhrelid, false FROM pg_inherits JOIN family ON inhparent = id
)
SELECT oid,
       concat_ws(' ', relnamespace, relname, relfilenode, ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = oid ORDER BY 1)),
       ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = oid) && ARRAY(SELECT id FROM family),
       relkind = 'f'
FROM pg_class
WHERE oid = ANY (ARRAY(SELECT id FROM family))
  AND (relkind IN ('r', 'p', 'm') OR relkind = 'f' AND oid = ANY (ARRAY(SELECT id FROM family WHERE given)))
  AND relnamespace <> 'pg_catalog'::regnamespace
ORDER BY oid
