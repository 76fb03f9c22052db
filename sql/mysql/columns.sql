-- The columns of every table and view called {name}.
SELECT c.table_schema, c.table_name, IF(t.table_type LIKE '%VIEW', 't', 'f'), IF(c.table_schema = DATABASE(), 't', 'f'),
       c.column_name, IF(c.is_nullable = 'YES', 't', 'f'), 'null', c.column_type, c.character_set_name
FROM information_schema.columns c
JOIN information_schema.tables t
  ON CAST(t.table_schema AS BINARY) = CAST(c.table_schema AS BINARY)
 AND CAST(t.table_name AS BINARY) = CAST(c.table_name AS BINARY)
WHERE LOWER(c.table_name) = LOWER({name}) AND LOWER(t.table_name) = LOWER({name})
ORDER BY c.table_schema, c.table_name, c.ordinal_position
