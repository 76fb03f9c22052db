-- The comments on {schema}.{name}, and on whatever else has a name that starts so. Its columns differ by version.
SELECT * FROM v_catalog.comments WHERE object_schema = {schema} AND LEFT(object_name, LENGTH({name})) = {name}
