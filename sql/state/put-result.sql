-- A table keeps the time of its load when its run is resumed for the sake of others.
INSERT OR REPLACE INTO table_results
SELECT *, iif(?3, coalesce((SELECT loaded_at FROM table_results WHERE run = ?1 AND position = ?2), ?4), NULL)
FROM reported
WHERE run = ?1 AND position = ?2
