-- Names the types of a query's result, as columns.sql does for a table. No table can have a column of a pseudo-type.
SELECT format_type(t.oid, given.modifier),
       CASE WHEN t.typtype = 'e' THEN 'enum'
            WHEN t.typnamespace = 'pg_catalog'::regnamespace AND t.typtype <> 'p' THEN 'builtin'
            WHEN (SELECT typtype FROM pg_type WHERE oid = coalesce(nullif(t.typelem, 0), t.oid)) IN ('b', 'e') THEN 'custom'
            ELSE 'compound' END
FROM unnest({oids}::oid[], {modifiers}::int[]) WITH ORDINALITY AS given (type_id, modifier, position)
JOIN pg_type t ON t.oid = given.type_id
ORDER BY given.position
