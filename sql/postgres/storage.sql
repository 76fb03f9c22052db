-- For {table} with its partitions or children: its pages, whether any part is foreign, whether it can be read
-- by ranges of pages, which takes PostgreSQL 14 and a right on the whole table, and whether it is one part.
WITH RECURSIVE family (id) AS (
  SELECT {table}::regclass::oid
  UNION
  SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id
)
SELECT sum(pg_relation_size(id)) / current_setting('block_size')::int,
       bool_or(relkind = 'f'),
       current_setting('server_version_num')::int >= 140000 AND has_table_privilege({table}::regclass, 'SELECT'),
       count(*) = 1
FROM family
JOIN pg_class ON oid = id
