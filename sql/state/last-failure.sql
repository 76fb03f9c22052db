-- A job's last failure since a moment, even where its run was then resumed.
SELECT id AS run, ended_at AS at FROM runs WHERE job = ?1 AND status = 'failed' AND ended_at > ?2
UNION ALL
SELECT run, part.ended_at FROM earlier_parts AS part CROSS JOIN runs ON id = run
WHERE part.status = 'failed' AND part.ended_at > ?2 AND job = ?1
ORDER BY at DESC
LIMIT 1
