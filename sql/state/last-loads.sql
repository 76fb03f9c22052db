-- Each table of a job, with its last successful load if it has one.
SELECT last.name, loaded_at AS loadedAt, rows_loaded AS rowsLoaded, seconds
FROM (SELECT name, run, position, max(loaded_at) FROM table_results WHERE job = ? AND is_load = 1 GROUP BY name) AS last
JOIN table_results USING (run, position)
WHERE NOT unlisted
ORDER BY last.name
