-- Names these types, with each domain followed down to its base type, and says where each comes from. One that has just
-- been dropped gets a row all the same.
SELECT format_type(t.oid, t.modifier),
       CASE WHEN t.typtype = 'e' THEN 'enum'
            WHEN t.typnamespace = 'pg_catalog'::regnamespace AND t.typtype <> 'p' THEN 'builtin'
            WHEN (SELECT typtype FROM pg_type WHERE oid = coalesce(nullif(t.typelem, 0), t.oid)) IN ('b', 'e') THEN 'custom'
            ELSE 'compound' END
FROM unnest({oids}::oid[], {modifiers}::int[]) WITH ORDINALITY AS given (type_id, modifier, position)
LEFT JOIN LATERAL (
  WITH RECURSIVE typed AS (
    SELECT oid, typtype, typnamespace, typelem, typbasetype, typtypmod, given.modifier
    FROM pg_type WHERE oid = given.type_id
    UNION ALL
    SELECT base.*, typed.typtypmod
    FROM typed, LATERAL (SELECT oid, typtype, typnamespace, typelem, typbasetype, typtypmod
                         FROM pg_type WHERE oid = typed.typbasetype OFFSET 0) AS base
    WHERE typed.typtype = 'd'
  )
  SELECT * FROM typed WHERE typtype <> 'd'
) AS t ON true
ORDER BY given.position
