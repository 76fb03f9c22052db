-- Who has which rights on the table, view or schema {name}. A star marks one that may be passed on.
SELECT grantee, privileges_description FROM v_catalog.grants
WHERE object_type = {type} AND object_name = {name} AND (object_type = 'SCHEMA' OR object_schema = {schema}) AND grantee <> grantor
ORDER BY grantee
