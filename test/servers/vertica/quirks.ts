/**
 * Ways in which a real server might differ from what a loader assumes.
 * Those from `first-loads-collide` on raise an error.
 */
export const QUIRKS = [
  // COPY loads an enclosed empty field as NULL.
  'quoted-empty-is-null',
  // COPY loads an empty `FORMAT 'hex'` value as NULL.
  'empty-hex-is-null',
  // FCSVPARSER loads `""` as an empty string.
  'csv-keeps-empty-string',
  // `ENFORCELENGTH` is ignored.
  'cuts-despite-enforcelength',
  // `ABORT ON ERROR` is ignored.
  'skips-despite-abort-on-error',
  // `NO COMMIT` is ignored.
  'commits-despite-no-commit',
  // An enclosed field loses the spaces and tabs at its ends.
  'trims-enclosed-whitespace',
  // A FLOAT in a binary result has 15 digits.
  'float-binary-rounded',
  // Half of the values of `HASH` are negative.
  'hash-can-be-negative',
  // Subqueries and `WITH` queries read the present despite AT EPOCH.
  'epoch-ignored-in-subquery',
  // `CREATE TABLE AS AT EPOCH` reads the present.
  'epoch-ignored-in-create-as',
  // A row's `epoch` is the one in which it was written, not committed.
  'epoch-of-statement',
  // A renamed table gets a new `table_id`.
  'rename-changes-table-id',
  // Enabled keys accept duplicates.
  'keys-not-enforced',
  // `<=>` acts as `=` when it compares a column of an outer query.
  'null-safe-equals-not-correlated',
  // `EXPORT_TABLES` leaves out access policies.
  'policies-not-exported',
  // `SET LOCALE` has no effect after `BEGIN`.
  'locale-stays-in-transaction',
  // `COPY_TABLE`, a move and a swap are part of the open transaction.
  'hand-over-stays-open',
  // A write is 55V03 while the load that made a projection is open.
  'first-loads-collide',
  // A table that has had rows under an enabled key needs `CASCADE`.
  'key-projection-blocks-drop',
  // UPDATE of a primary or foreign key's column is 0A000.
  'key-update-refused',
  // An INSERT that spells more than two rows is 54001.
  'many-rows-refused',
  // `AT EPOCH` in INSERT, `CREATE TABLE AS` or EXPORT is 42601.
  'epoch-refused-within',
  // `AUTO`, `DIRECT` or `TRICKLE` in COPY is 42601.
  'load-keyword-refused',
  // `GZIP` in COPY is 0A000.
  'gzip-unsupported',
] as const;

export type Quirk = (typeof QUIRKS)[number];
