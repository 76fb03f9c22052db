-- A row if {schema}.{name} takes the rights that are granted on its schema.
SELECT 1 FROM v_catalog.inheriting_objects WHERE LOWER(object_schema) = LOWER({schema}) AND object_name = {name}
