/** Each reverses one guess, or breaks one rule of the file format. docs/snowflake-simulator.md describes them. */
export const QUIRKS = [
  'whole-gzip',
  'quoted-cr-dropped',
  'nul-truncates',
  'quoted-bom-dropped',
  'empty-binary-null',
  'quoted-empty-null',
  'backslash-n-null',
  'backslash-escapes',
  'trims-space',
  'blank-line-null',
  'reupload-skipped',
  'rollback-keeps-history',
  'bare-file-names',
  'no-short-booleans',
  'no-infinity-word',
  'no-z-suffix',
] as const;

export type Quirk = (typeof QUIRKS)[number];
