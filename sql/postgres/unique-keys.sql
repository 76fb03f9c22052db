-- The columns of each key that holds for all rows of {table}, the primary key first. None holds for a table's children.
SELECT indexrelid, attname
FROM pg_index
JOIN pg_class c ON c.oid = indrelid AND (c.relkind = 'p' OR NOT c.relhassubclass)
JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
WHERE indrelid = {table}::regclass AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
ORDER BY indisprimary DESC, indexrelid, array_position(indkey::int2[], attnum)
