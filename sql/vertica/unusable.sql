-- A row if the user was granted CREATE on the schema, and no grant that could reach them gives USAGE. The owner's own cannot.
SELECT 1
FROM (
  SELECT COUNT(CASE WHEN grantee = CURRENT_USER AND privileges_description LIKE '%CREATE%' THEN 1 END) AS creating,
         COUNT(CASE WHEN privileges_description LIKE '%USAGE%' THEN 1 END) AS usable
  FROM v_catalog.grants
  WHERE object_type = 'SCHEMA' AND LOWER(object_name) = LOWER({schema}) AND (grantee <> grantor OR grantee = CURRENT_USER)
) AS granted
WHERE creating > 0 AND usable = 0
