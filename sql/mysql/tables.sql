-- Every table that a pattern may match, and whether it is in the default schema.
SELECT table_schema, table_name, IF(table_schema = DATABASE(), 't', 'f')
FROM information_schema.tables
WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
  AND (table_schema NOT IN ('mysql', 'sys', 'performance_schema') OR table_schema = DATABASE())
