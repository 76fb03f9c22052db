-- The runs in `chosen`, the newest first, with the totals of their tables. A count is NULL if one of them lacks it.
SELECT json_object(
  'run', id, 'job', chosen.job, 'file', file, 'startedAt', started_at, 'date', max(day),
  'parts', (
    SELECT json_group_array(json_object(
      'startedBy', started_by, 'status', status, 'cancelled', cancelled, 'error', json(error), 'takenAt', taken_at,
      'endedAt', ended_at, 'seconds', seconds
    ) ORDER BY rowid)
    FROM earlier_parts WHERE run = id
  ),
  'last', json_object(
    'startedBy', started_by, 'status', chosen.status, 'cancelled', cancelled, 'error', json(error), 'takenAt', taken_at,
    'endedAt', ended_at, 'seconds', chosen.seconds
  ),
  'totals', json_object(
    'tableCount', count(run), 'tablesLoaded', count(loaded_at),
    'failedTables', json_group_array(name) FILTER (WHERE result.status = 'failed'),
    'rowsRead', total(rows_read), 'rowsLoaded', total(rows_loaded), 'rowsRejected', total(rows_rejected),
    'rowsInserted', iif(count(rows_inserted) = count(run), total(rows_inserted), NULL),
    'rowsUpdated', iif(count(rows_updated) = count(run), total(rows_updated), NULL),
    'rowsDeleted', iif(count(rows_deleted) = count(run), total(rows_deleted), NULL),
    'rowsSuperseded', iif(count(rows_superseded) = count(run), total(rows_superseded), NULL),
    'bytes', total(bytes), 'warningCount', total(warnings), 'partial', json(iif(max(partial), 'true', 'false'))
  )
) AS summary
FROM chosen LEFT JOIN table_results AS result ON run = id
GROUP BY id
ORDER BY started_at DESC, id DESC
