/**
 * Each reverses one guess, or breaks one rule of the file format.
 * Guess: what the simulator does without each quirk.
 */
export const QUIRKS = [
  // Every gzip member loads. Without it, only the first does.
  'whole-gzip',
  // Text loses its carriage returns. Without it, the text is unchanged.
  'quoted-cr-dropped',
  // Text ends at a NUL. Without it, the text is unchanged.
  'nul-truncates',
  // Text loses a leading byte order mark. Without it, the text is unchanged.
  'quoted-bom-dropped',
  // `""` becomes NULL in a binary column. Without it, the format decides.
  'empty-binary-null',
  // `""` becomes NULL. Without it, the format decides.
  'quoted-empty-null',
  // `\N` becomes NULL. Without it, the format decides.
  'backslash-n-null',
  // ESCAPE_UNENCLOSED_FIELD is always a backslash. Without it, the format decides.
  'backslash-escapes',
  // Text loses the spaces at its ends. Without it, the text is unchanged.
  'trims-space',
  // A blank line is one NULL field. Without it, that is an error.
  'blank-line-null',
  // The same bytes, PUT again, count as loaded. Without it, they load again.
  'reupload-skipped',
  // A rolled-back file counts as loaded. Without it, it loads again.
  'rollback-keeps-history',
  // COPY's `file` and METADATA$FILENAME have no path. Without it, they have one.
  'bare-file-names',
  // COPY refuses an uncast `t`. Without it, that loads.
  'no-short-booleans',
  // COPY refuses an uncast `Infinity`. Without it, that loads.
  'no-infinity-word',
  // COPY refuses an uncast time that ends in `Z`. Without it, that loads.
  'no-z-suffix',
] as const;

export type Quirk = (typeof QUIRKS)[number];
