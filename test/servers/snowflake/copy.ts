// COPY INTO: CSV with the documented defaults, named file formats, gzip, transformations, metadata columns, ON_ERROR,
// FORCE, PURGE and load history.
import { basename } from 'node:path';
import { append, checkWidth, listedColumns, nullError } from './dml.js';
import { readDocuments } from './documents.js';
import { compileError, lacks, SqlError } from './errors.js';
import { type FileRecord, type Format, readFormat, readRecords } from './file-format.js';
import type { Quirk } from './quirks.js';
import { type Column, type Execution, report, type Session } from './session.js';
import { Location, type StagedFile } from './stages.js';
import { literal, quote, type Result } from './store.js';
import { Cursor, is, isTrue, nameIn, split, type Token } from './tokens.js';
import { readAlias, Translator } from './translate.js';
import { TEXT, type Type } from './types.js';
import { convert, type Value } from './values.js';

const OPTIONS = [
  'FILES',
  'PATTERN',
  'FILE_FORMAT',
  'ON_ERROR',
  'FORCE',
  'PURGE',
  'TRUNCATECOLUMNS',
  'ENFORCE_LENGTH',
  'LOAD_UNCERTAIN_FILES',
  'CREDENTIALS',
  'STORAGE_INTEGRATION',
];
const HEADINGS = [
  'file',
  'status',
  '#rows_parsed',
  '#rows_loaded',
  '#error_limit',
  '#errors_seen',
  'first_error',
  '#first_error_line',
  '#first_error_character',
  'first_error_column_name',
];
const REFUSED: [Quirk, RegExp, RegExp, string][] = [
  ['no-short-booleans', /boolean/, /^[tf]$/i, '100037'],
  ['no-infinity-word', /real/, /infinity/i, '100038'],
  ['no-z-suffix', /timestamp/, /Z$/, '100035'],
];

interface Transformation {
  select: Token[];
  alias: string;
}

function formatOf(session: Session, option?: Token): Format {
  if (!option) return readFormat({});
  const { FORMAT_NAME, ...inline } = option.text === '(' ? new Cursor(option.inner).options() : { FORMAT_NAME: option };
  return readFormat({ ...(FORMAT_NAME && session.get('File format', nameIn(FORMAT_NAME)).options), ...inline });
}

function readSource(cursor: Cursor, session: Session): [Location, Transformation?] {
  const group = cursor.group();
  if (!group) return [new Location(session, cursor.next())];
  const query = new Cursor(group);
  query.expect('SELECT');
  const select = query.until('FROM');
  query.expect('FROM');
  const location = new Location(session, query.next());
  const alias = readAlias(query) ?? 'FILE';
  if (query.peek() || location.kind === 'url' || location.kind === 'table' || select.some((t) => is(t, 'OVER')))
    throw compileError(
      '002098',
      '0A000',
      'COPY statement only supports simple SELECT from stage statements for import.',
    );
  return [location, { select, alias }];
}

/** Replaces the fields of each readable record with the values of the SELECT list, and gives their types. */
async function transform(
  session: Session,
  { select, alias }: Transformation,
  file: StagedFile,
  records: FileRecord[],
): Promise<Type[]> {
  const { store } = session.account;
  const sql = new Translator(session).sql(select);
  const width = Math.max(1, ...[...sql.matchAll(/"\$(\d+)"/g)].map((match) => Number(match[1])));
  const readable = records.filter(({ error }) => !error);
  const scratch = await store.scratch(
    width + 1,
    records.flatMap(({ fields, error }, i) => (error ? [] : [[String(i + 1), ...fields]])),
  );
  const result = await store.query(`SELECT ${sql} FROM (
    SELECT ${Array.from({ length: width }, (_, i) => `v${i + 1} AS "$${i + 1}"`)},
      v0::BIGINT AS "METADATA$FILE_ROW_NUMBER", ${literal(file.path)} AS "METADATA$FILENAME",
      '${file.etag}' AS "METADATA$FILE_CONTENT_KEY", now() AS "METADATA$START_SCAN_TIME",
      '${file.modified.toJSON().slice(0, 19)}'::TIMESTAMP AS "METADATA$FILE_LAST_MODIFIED"
    FROM ${scratch}) AS ${quote(alias)}`);
  if (result.rows.length !== readable.length)
    throw compileError('002300', '0A000', 'Aggregates are not supported within a COPY');
  for (const [i, record] of readable.entries()) record.fields = result.rows[i];
  return result.columns.map(({ type }) => type);
}

function fieldConverter(session: Session, format: Format, truncating: boolean) {
  const { quirks } = session.account;
  const refused = REFUSED.filter(([quirk]) => quirks.includes(quirk));
  const parameters = { ...session.parameters, BINARY_INPUT_FORMAT: format.BINARY_FORMAT };
  for (const kind of ['DATE', 'TIME', 'TIMESTAMP'])
    if (format[`${kind}_FORMAT`] !== 'AUTO') parameters[`${kind}_INPUT_FORMAT`] = format[`${kind}_FORMAT`];
  return (field: Value, from: Type, { type, nullable }: Column): Value => {
    if (field === null || (field === '' && type.kind === 'binary' && quirks.includes('empty-binary-null'))) {
      if (!nullable) throw nullError();
      return null;
    }
    if (from.kind !== 'text') return convert(field, from, type, parameters);
    for (const [, kind, pattern, code] of refused)
      if (kind.test(type.kind) && pattern.test(field))
        throw new SqlError(code, '22018', `Value '${field}' is not recognized`);
    if (type.kind === 'variant') return field;
    return convert(
      truncating && type.kind === 'text' ? [...field].slice(0, type.length).join('') : field,
      from,
      type,
      parameters,
    );
  };
}

async function readFiles(location: Location, names: Token | undefined, pattern: Token | undefined, strict: boolean) {
  const listed = names && split(names.inner).map((name) => location.keyOf(new Cursor(name).next('string').text));
  if (listed?.length > 1000) throw compileError('001008', '22023', 'The FILES option takes at most 1000 files.');
  const files: (StagedFile & { key: string })[] = [];
  for (const key of new Set(listed ?? (await location.keys(pattern)))) {
    const file = await location.read(key);
    if (file) files.push({ ...file, key });
    else if (strict)
      throw new SqlError('100112', '22000', `Remote file '${key}' was not found. The file might not exist.`);
  }
  return files;
}

export async function copyInto(cursor: Cursor, { session, signal, claim }: Execution): Promise<Result> {
  if (['stage', 'string'].includes(cursor.peek()?.kind)) throw lacks('unloading');
  const { quirks } = session.account;
  const table = session.get('Table', cursor.name());
  const columns = listedColumns(table, cursor.group());
  cursor.expect('FROM');
  const [location, transformation] = readSource(cursor, session);
  if (transformation) checkWidth(columns, split(transformation.select).length);
  const options = cursor.options(OPTIONS);
  const format = formatOf(session, options.FILE_FORMAT ?? location.format);
  const onError = options.ON_ERROR?.text.toUpperCase() ?? 'ABORT_STATEMENT';
  if (!/^(ABORT_STATEMENT|CONTINUE|SKIP_FILE(_\d+)?)$/.test(onError))
    throw compileError('001008', '22023', `invalid value [${onError}] for parameter 'ON_ERROR'`);
  const aborting = onError === 'ABORT_STATEMENT';
  const convertField = fieldConverter(
    session,
    format,
    isTrue(options.TRUNCATECOLUMNS) || is(options.ENFORCE_LENGTH, 'FALSE'),
  );
  session.needWarehouse();
  const files = await readFiles(location, options.FILES, options.PATTERN, aborting);

  const parse = async (file: StagedFile) => {
    if (format.TYPE !== 'CSV' && !transformation) throw lacks('JSON or Parquet without a SELECT');
    const records =
      format.TYPE === 'CSV'
        ? [...readRecords(file.bytes, format, quirks)]
        : await readDocuments(file.bytes, format, quirks);
    const types = transformation && (await transform(session, transformation, file, records));
    // A select list is checked as an INSERT's is, and text is never coerced to binary.
    // Guess: a real account does not coerce text to BINARY here.
    if (types?.some(({ kind }, i) => kind === 'text' && columns[i].type.kind === 'binary'))
      throw compileError(
        '002023',
        '22000',
        'Expression type does not match column data type, expecting BINARY but got VARCHAR',
      );
    const rows: Value[][] = [];
    const errors: { message: string; line: number }[] = [];
    for (const { fields, line, error } of records) {
      try {
        if (error) throw error;
        if (fields.length !== columns.length && format.ERROR_ON_COLUMN_COUNT_MISMATCH)
          throw new SqlError(
            '100080',
            '22000',
            `Number of columns in file (${fields.length}) does not match that of the corresponding table (${columns.length})`,
          );
        rows.push(columns.map((column, i) => convertField(fields[i] ?? null, types?.[i] ?? TEXT, column)));
      } catch (problem) {
        if (!problem.code?.startsWith('100')) throw problem;
        if (aborting)
          throw new SqlError(problem.code, problem.sqlState, `${problem.message}\n  File '${file.path}', line ${line}`);
        errors.push({ message: problem.message, line });
      }
    }
    return { rows, errors, parsed: records.length };
  };

  return session.write(table, false, signal, async () => {
    const results: unknown[][] = [];
    const loaded: typeof files = [];
    const identity = ({ key, etag }: (typeof files)[number]) => `${location.url ?? location.directory}${key} ${etag}`;
    const skipFault = files.length ? claim('skip-file') : undefined;
    let shortened = false;
    for (const file of files) {
      const name = quirks.includes('bare-file-names') ? basename(file.name) : file.name;
      if (quirks.includes('bare-file-names')) file.path = name;
      const passedOver = skipFault && file === files.at(-1);
      // Guess: a loaded file is reported as LOAD_SKIPPED when FILES names it, and left out otherwise.
      if (passedOver || (table.loaded.has(identity(file)) && !isTrue(options.FORCE))) {
        if (passedOver ? !skipFault.options.omit : options.FILES)
          results.push([name, 'LOAD_SKIPPED', 0, 0, null, 1, 'File was loaded before.']);
        continue;
      }
      const { rows, errors, parsed } = await parse(file);
      const short = !shortened && rows.length > 0 && claim('short-count') ? 1 : 0;
      shortened ||= short > 0;
      const limit = onError === 'CONTINUE' ? parsed : Number(onError.split('_')[2] ?? 1);
      const failed = errors.length > 0 && errors.length >= limit;
      const kept = failed ? [] : rows.slice(0, rows.length - short);
      await append(session, table, columns, kept);
      if (!failed) loaded.push(file);
      const outcome = failed ? 'LOAD_FAILED' : errors.length ? 'PARTIALLY_LOADED' : 'LOADED';
      results.push([
        name,
        outcome,
        parsed - short,
        kept.length,
        limit,
        errors.length,
        errors[0]?.message,
        errors[0]?.line,
      ]);
    }
    for (const file of loaded) {
      table.loaded.set(identity(file), session.transaction.id);
      if (isTrue(options.PURGE) && !location.url) location.delete(file.key);
    }
    return results.length
      ? report(HEADINGS, results, 0x3600)
      : report(['status'], [['Copy executed with 0 files processed.']], 0x3600);
  });
}
