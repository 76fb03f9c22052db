-- Whether the user may create a table LIKE {schema}.{name}, and how many of its projections are not up to date.
SELECT t.owner_name = u.user_name OR u.is_super_user, stale
FROM v_catalog.tables t
CROSS JOIN v_catalog.users u
CROSS JOIN (SELECT COUNT(*) AS stale FROM v_catalog.projections
            WHERE projection_schema = {schema} AND anchor_table_name = {name} AND NOT is_up_to_date) AS p
WHERE t.table_schema = {schema} AND t.table_name = {name} AND u.user_name = CURRENT_USER
