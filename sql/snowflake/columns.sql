SELECT c.table_schema, c.table_name,
  IFF(t.table_type IN ('BASE TABLE', 'TEMPORARY TABLE'), 'false', 'true'),
  IFF(c.table_schema = {home}, 'true', 'false'),
  c.column_name,
  IFF(c.is_nullable = 'YES', 'true', 'false'),
  IFF(c.column_default IS NOT NULL OR c.is_identity = 'YES', 'default', 'null'),
  c.data_type, c.character_maximum_length, c.numeric_precision, c.numeric_scale, c.datetime_precision
FROM information_schema.columns AS c
JOIN information_schema.tables AS t ON t.table_schema = c.table_schema AND t.table_name = c.table_name
WHERE UPPER(c.table_name) = UPPER({name}) AND c.table_schema <> 'INFORMATION_SCHEMA'
ORDER BY c.table_schema, c.table_name, c.ordinal_position
