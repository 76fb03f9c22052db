-- A later run that has loaded a table which this run has not: the same place, or the same entry of the job, which may
-- have been edited since. Where the job uses a date (?3), each day of an entry has its own place.
SELECT later.run
FROM table_results AS own JOIN table_results AS later ON later.route = own.route
WHERE own.run = ?1 AND own.loaded_at IS NULL AND later.loaded_at > ?2 AND later.run <> ?1
UNION ALL
SELECT later.run
FROM table_results AS own CROSS JOIN runs CROSS JOIN table_results AS later
WHERE own.run = ?1 AND own.loaded_at IS NULL
  AND runs.job = own.job AND runs.started_at > ?2 AND later.run = runs.id AND later.loaded_at IS NOT NULL
  AND later.entry = own.entry AND (own.unlisted OR later.name = own.name) AND (NOT ?3 OR later.day = own.day)
LIMIT 1
