-- What a run had come to each time that it was resumed. Its last part is the row in runs.
CREATE TABLE earlier_parts (
  run TEXT NOT NULL REFERENCES runs,
  started_by TEXT,
  status TEXT NOT NULL,
  cancelled INTEGER NOT NULL,
  error TEXT,
  taken_at TEXT NOT NULL,
  ended_at TEXT,
  -- Of this part and those before it.
  seconds REAL NOT NULL
);

CREATE INDEX earlier_parts_by_run ON earlier_parts (run);
CREATE INDEX failed_parts ON earlier_parts (ended_at) WHERE status = 'failed';
CREATE INDEX runs_by_taking ON runs (job, taken_at);
CREATE INDEX failed_runs ON runs (job, ended_at) WHERE status = 'failed';

CREATE VIEW reported AS
SELECT
  run, position, job, route,
  report ->> 'name', report ->> 'status',
  iif(plan IS NULL AND task ->> '$.options.table' GLOB '*[*?]*', 1, 0), task ->> '$.from.entry', task ->> '$.from.flags.date',
  task ->> '$.from.flags.only' IS NOT NULL, task ->> '$.exec' IS NULL AND task ->> 'step' IS NOT 'schema',
  report ->> 'rowsRead', iif(report ->> 'status' = 'succeeded', report ->> 'rowsLoaded', 0), report ->> 'rowsRejected',
  report ->> 'rowsInserted', report ->> 'rowsUpdated', report ->> 'rowsDeleted', report ->> 'rowsSuperseded',
  report ->> 'bytes', report ->> 'seconds', json_array_length(report, '$.warnings')
FROM run_tables JOIN runs ON id = run;

-- The figures of run_tables without its plans, so that months of them can be read at once.
CREATE TABLE table_results (
  run TEXT NOT NULL REFERENCES runs,
  position INTEGER NOT NULL,
  job TEXT NOT NULL,
  route TEXT NOT NULL,
  name TEXT NOT NULL,
  status TEXT NOT NULL,
  -- A pattern whose tables were not yet listed, and its entry in the job file.
  unlisted INTEGER NOT NULL,
  entry TEXT,
  -- The run's date.
  day TEXT,
  -- The run took only some of the job's entries.
  partial INTEGER NOT NULL,
  -- It moves rows, as a statement or an assertion does not.
  is_load INTEGER NOT NULL,
  rows_read INTEGER NOT NULL,
  rows_loaded INTEGER NOT NULL,
  rows_rejected INTEGER NOT NULL,
  rows_inserted INTEGER,
  rows_updated INTEGER,
  rows_deleted INTEGER,
  rows_superseded INTEGER,
  bytes INTEGER NOT NULL,
  seconds REAL NOT NULL,
  warnings INTEGER NOT NULL,
  loaded_at TEXT,
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

INSERT INTO table_results SELECT *, NULL FROM reported;
UPDATE table_results SET loaded_at = (SELECT coalesce(ended_at, taken_at) FROM runs WHERE id = run)
WHERE status = 'succeeded';

CREATE INDEX table_results_by_name ON table_results (job, is_load, name, loaded_at);
CREATE INDEX table_results_by_route ON table_results (route, loaded_at);

-- For a job whose file is broken when the service starts.
CREATE TABLE last_webhooks (
  job TEXT PRIMARY KEY,
  -- Encrypted, with a key that is not in this database.
  sealed TEXT NOT NULL
);
