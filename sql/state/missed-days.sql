-- The days for which a job's runs since a moment left a table that no other run has loaded for that day.
WITH recent AS (SELECT id, status FROM runs WHERE job = ?1 AND started_at > ?2)
SELECT own.day, max(own.run) AS run
FROM recent CROSS JOIN table_results AS own ON own.run = recent.id
WHERE recent.status NOT IN ('succeeded', 'running') AND own.loaded_at IS NULL AND own.day IS NOT NULL AND NOT EXISTS (
  SELECT 1 FROM recent AS other CROSS JOIN table_results AS done ON done.run = other.id
  WHERE done.day = own.day AND done.loaded_at IS NOT NULL
    AND done.entry = own.entry AND (own.unlisted OR done.name = own.name)
)
GROUP BY own.day
ORDER BY own.day
