SELECT
  run, name, entry, unlisted, warnings, result.status, runs.status AS runStatus, started_at AS startedAt, loaded_at AS loadedAt,
  rows_read AS rowsRead, rows_loaded AS rowsLoaded, rows_rejected AS rowsRejected, rows_inserted AS rowsInserted,
  rows_updated AS rowsUpdated, rows_deleted AS rowsDeleted, bytes, result.seconds
FROM table_results AS result JOIN runs ON id = run
