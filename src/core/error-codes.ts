// Every code that an error can have. Scripts rely on them, so none is renamed. docs/reference/errors.md is made from this.

type Explained = readonly [meaning: string, remedy: string];

const usage = {
  usage: ['An option, address or argument is wrong, or can have no effect', 'Correct what the message names'],
  bad_job: ['The job file has mistakes', 'Correct the lines that the message names'],
  missing_package: [
    'An optional package is not installed',
    'Run `npm install --include=optional` where bulkhaul is installed',
  ],
  newer_format: ['A newer bulkhaul wrote the state, log or manifest', 'Upgrade bulkhaul'],
  interrupted: ['A signal or a cancel stopped the run', 'Run `bulkhaul resume`'],
  internal: ['bulkhaul failed in a way that it did not expect', 'Report it, with the message'],
} as const;

const connecting = {
  connect_failed: [
    'The server, store or DuckDB file cannot be reached',
    'Check the address, and that the server is up',
  ],
  connection_lost: ['The connection ended during a statement, and retries did not help', 'Run `bulkhaul resume`'],
  timeout: ['The server sent nothing for longer than `--timeout`', 'Raise `--timeout` if the server was only busy'],
  login_refused: ['The server refused the login', 'Check the user, password and way of logging in'],
  tls_failed: ['The connection is not as safe as the address asks', "Name the server's CA, or choose another TLS mode"],
  database_not_found: ['The database does not exist, or the user cannot see it', 'Check its name'],
  table_not_found: ['The table does not exist, or the user cannot see it', "Check its name and the user's rights"],
  permission_denied: ['The user lacks a right', 'Grant it. `bulkhaul doctor` prints the statements'],
  statement_failed: ['The server refused a statement', "Correct what the server's message names"],
  lock_timeout: ['Another transaction held a lock for too long', 'End that transaction, and resume'],
  out_of_memory: ['DuckDB reached its memory limit', 'Raise it in the address, as with `?memory_limit=4GB`'],
  pool_exhausted: ['The pooler had no free connection', 'Lower `--parallel` or `--max-sessions`, or enlarge the pool'],
  pooler_refused: [
    "The pooler is in statement mode, or drops the address's `options`",
    'Use transaction or session mode, and set the options on the role',
  ],
  protocol_violation: [
    'The server asked for a local file that bulkhaul did not name',
    'Check that the address is that of your server',
  ],
  store_unavailable: ['S3 or Azure timed out or is throttling', 'Run `bulkhaul resume` later'],
  store_failed: ['S3 or Azure refused a request', 'Check the path and the endpoint'],
} as const;

const rows = {
  bad_value: [
    'A value cannot be stored unchanged',
    'Correct it, widen the column, or set the row aside with `--max-rejects`',
  ],
  row_refused: [
    'The target refused a row, for a value or a constraint',
    'Correct it, or set it aside with `--max-rejects`',
  ],
  too_many_rejects: [
    'More rows were rejected than `--max-rejects` allows, or all were',
    'Read the rejects file, and correct the rows or allow more',
  ],
  column_refused: [
    'A column is missing, or its type cannot be copied unchanged',
    'Give the option that the message names, or cast the column in `--sql`',
  ],
  name_refused: ['The target does not allow a name', 'Give another with `--rename` or `--into`'],
  duplicate_key: [
    'Several rows have the same key',
    'Add columns to `--key`, or give a `--cursor` so that the latest wins',
  ],
  unreadable_key: ['`--delete-missing` met a key that it cannot read', 'Correct that row of the file'],
  row_too_large: ['One compressed row does not fit in a segment', 'Raise the upper end of `--segment-size`'],
  rows_failed: ['The rows that a program gave to the library ended in an error', 'Correct the program'],
} as const;

const files = {
  file_not_found: ['No file matches the path', 'Check the path, and that the files have arrived'],
  file_failed: [
    'A file cannot be read, written or unpacked',
    'Check its permissions and the free disk space, or get it again',
  ],
  bad_file: ['A file is malformed, or its layout is in doubt', 'Correct it, or give the option that the message names'],
  ambiguous_file: [
    "A column's numbers or dates can be read in two ways",
    'Give `--decimal-separator` or `--date-format`',
  ],
  file_changed: [
    'A file that was appended before has changed',
    'Use `--mode merge` or `--raw-table`, or restore the file',
  ],
  bad_segment: ['An exported folder does not match its manifest', 'Fetch or export the folder again'],
  foreign_manifest: [
    'The folder has a `manifest.json` that bulkhaul did not write',
    'Use another folder, or name the files with a glob',
  ],
  bad_log: ['The log of an incremental export is missing or damaged', 'Restore it, or export to another folder'],
} as const;

const guards = {
  target_not_empty: ['The target already holds data', 'Give `--mode append`, `replace` or `merge`'],
  empty_source: ['The source has no rows, and the load would delete some', 'Check the source, or give `--allow-empty`'],
  would_shrink: [
    'The load would remove more rows than `--max-shrink` allows',
    'Check that the source is whole, and resume with `--max-shrink 100%`',
  ],
  check_failed: ['A quality check or an `assert` entry failed', 'Correct the rows or the check'],
  row_security: [
    'A policy may hide rows of the source from this user',
    'Read as a role that sees every row, or give `--enable-row-security`',
  ],
  rows_hidden: ['A policy may hide rows of the target from this user', 'Load as a role that sees every row'],
  rows_kept: ["Rows would survive the load's DELETE", 'Look for a trigger, rule or policy that keeps them'],
  slice_mismatch: [
    '`--where` selects other rows in the target than in the source',
    'Write a condition that means the same in both',
  ],
  target_referenced: [
    'A foreign key or inheritance would change rows outside the load',
    'Use `--mode merge`, or change the dependent rows first',
  ],
  target_is_view: ['The target is not a table', 'Name a table with `--into`'],
  target_keeps_no_rows: [
    'The target is a kind of table that would not keep the rows',
    'Name an ordinary table with `--into`',
  ],
  target_read_only: ['The target is a standby, or is read-only for this user', 'Load the primary'],
  staging_readable: [
    'Another role could read the staged rows',
    'Name a schema without future grants with `--work-schema`',
  ],
  count_mismatch: [
    'The rows read, staged and published do not add up',
    'Look for a trigger, rule or other session that drops or adds rows',
  ],
  content_mismatch: ['The server stored other values than were sent', 'Try another `--method`, and report it'],
  contents_differ: [
    "`--verify` found the staged rows different from the source's",
    'Look at the columns that the message names, and report it',
  ],
} as const;

const increments = {
  bad_cursor: ['The cursor column holds infinity or NaN', 'Correct that row, or leave it out with `--where`'],
  cursor_went_back: [
    'The source has used a cursor value again for another row',
    'Use `--mode merge`, or skip those values with `--cursor-from`',
  ],
  rows_ambiguous: ['An append cannot tell new rows from those that it has loaded', 'Give `--key`'],
} as const;

const runs = {
  run_in_progress: ['Another run is loading the target', 'Wait for it to end'],
  overtaken: ['Another run has loaded the target since this one was planned', 'Start a new run if one is still needed'],
  lost_race: ['Another session recorded the same step first', 'Run `bulkhaul resume`'],
  stale_plan: ['The target or the source has changed since the plan was made', 'Start a new run'],
  no_snapshot: [
    '`--snapshot required` was given, and the source cannot share one',
    'Give `--split none`, or leave `--snapshot` out',
  ],
  snapshot_lost: [
    'The source changed in a way that ended its snapshot',
    'Run when the source is quieter, or give `--split none`',
  ],
  moment_lost: [
    "A table can no longer be read from the run's snapshot",
    'Start a new run, or resume to read it from a later snapshot',
  ],
  moment_replaced: ['The run took a new snapshot while the table was being read', 'Start a new run'],
  publish_unknown: ['It is not known whether the publish took effect', 'Run `bulkhaul resume`, which finds out'],
  exec_unknown: [
    'An `exec` entry was cut off, and may have taken effect',
    'Look at the target, give the entry `enabled: false` or `repeatable: true`, and resume',
  ],
} as const;

const vertica = {
  publish_refused: ['The table cannot be published in the way that `--publish` names', 'Leave `--publish` out'],
  peer_refused: ['One cluster cannot connect to the other', 'Give `--peer-address`, or leave `--method` out'],
  snapshot_refused: ['The server refuses `AT EPOCH` in a statement that writes', 'Leave `--method` out'],
  insert_refused: [
    'The server refused an INSERT of many rows',
    'Leave `--retries` above 0, so that the load goes on by COPY',
  ],
  wos_full: ['A TRICKLE load overflowed the WOS', 'Leave `--retries` above 0, or give `--method copy-direct`'],
  upkeep_failed: [
    'The rows are published, but the statistics or the flex view are not refreshed',
    "Run the statements in the message as the table's owner",
  ],
} as const;

const snowflake = {
  no_warehouse: ['The session has no warehouse that it may use', 'Name one with `--warehouse`'],
  stage_refused: ['bulkhaul cannot upload to the stage', 'Name an internal stage, or one on S3 or Azure'],
  put_failed: ['A PUT did not upload its file', 'Run `bulkhaul resume`'],
  file_missing: ['A staged file was gone when COPY looked for it', 'Start a new run'],
  file_skipped: ['COPY did not load a staged file', 'Start a new run, and report it if it happens again'],
} as const;

const workers = {
  queue_lost: ['Redis cannot be reached', 'Start Redis, and resume'],
  worker_lost: ['No worker finished a chunk', 'Check that workers are running, and resume'],
  files_not_shared: ["A worker does not see the run's files", 'Mount them at the same path, or use S3 or Azure'],
} as const;

export const ERROR_CODES = {
  Usage: usage,
  'Connections and statements': connecting,
  'Rows and columns': rows,
  Files: files,
  'Guards and checks': guards,
  'Incremental loads': increments,
  'Runs and snapshots': runs,
  Vertica: vertica,
  Snowflake: snowflake,
  Workers: workers,
} satisfies Record<string, Record<string, Explained>>;

type Groups = typeof ERROR_CODES;

export type ErrorCode = { [Heading in keyof Groups]: keyof Groups[Heading] }[keyof Groups];
