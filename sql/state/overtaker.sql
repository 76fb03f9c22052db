-- A later run that has loaded a table which this run has not.
SELECT later.run
FROM table_results AS own JOIN table_results AS later ON later.route = own.route
WHERE own.run = ?1 AND own.loaded_at IS NULL AND later.loaded_at > ?2 AND later.run <> ?1
UNION ALL
SELECT later.run
FROM table_results AS own JOIN table_results AS later ON later.job = own.job AND later.entry = own.entry AND later.is_load
WHERE own.run = ?1 AND own.unlisted AND own.loaded_at IS NULL AND later.loaded_at > ?2 AND later.run <> ?1
LIMIT 1
