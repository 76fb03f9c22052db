-- Runs of job files, the newest first, without reading their plans.
SELECT
  id AS run, job, status, error, started_at AS startedAt, ended_at AS endedAt, taken_at AS takenAt, seconds, file,
  coalesce(started_by, 'command') AS startedBy, cancelled,
  (SELECT json_group_array(json_remove(report, '$.reasons', '$.warnings') ORDER BY position)
   FROM run_tables WHERE run = runs.id) AS reports
FROM runs
WHERE file IS NOT NULL
