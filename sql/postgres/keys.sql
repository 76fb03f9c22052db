-- The first column of each B-tree index and of the range partitioning of {table}, with how closely the rows
-- are stored in its order. The partition key comes first, then the primary key.
SELECT a.attname, CASE WHEN leading_column.rank > 1 THEN abs(s.correlation) END
FROM (
  SELECT i.indkey[0] AS attnum, CASE WHEN i.indisprimary THEN 2 WHEN i.indisunique THEN 3 ELSE 4 END AS rank
  FROM pg_index i
  JOIN pg_class ic ON ic.oid = i.indexrelid
  JOIN pg_am am ON am.oid = ic.relam AND am.amname = 'btree'
  WHERE i.indrelid = {table}::regclass AND i.indisvalid AND i.indpred IS NULL
  UNION ALL
  SELECT partattrs[0], 1 FROM pg_partitioned_table WHERE partrelid = {table}::regclass AND partstrat = 'r'
) AS leading_column
JOIN pg_attribute a ON a.attrelid = {table}::regclass AND a.attnum = leading_column.attnum
JOIN pg_class c ON c.oid = a.attrelid
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_stats s ON s.schemaname = n.nspname AND s.tablename = c.relname AND s.attname = a.attname
ORDER BY leading_column.rank, a.attnum
