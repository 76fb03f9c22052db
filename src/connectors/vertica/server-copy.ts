// Files that the cluster reads by itself. The default parser cannot read doubled quotes, so CSV takes a flex parser.

import { type Column, findNamed, standardSize } from '../../core/columns.js';
import { ifDenied, sourceError, targetError, usageError } from '../../core/errors.js';
import { formatCount, plural } from '../../core/units.js';
import type { Method } from '../../database/database.js';
import { quoteName, quoteTable, quoteText } from '../../database/sql/quoting.js';
import { checkLanded } from '../../database/target/staging/pull.js';
import { createPrivate, createTable } from '../../database/target/staging/work-tables.js';
import type { ServerAddress } from '../../spi/address.js';
import { flagName, noEffect } from '../../spi/option.js';
import type { Plan, QualifiedName } from '../../spi/plan.js';
import type { OfferedFiles, Session } from '../../spi/session.js';
import { FLEX, JSON_PARSER, STRICTLY } from './flex.js';
import type { VerticaOptions } from './options.js';
import { checkEmptyStrings, checkParsed, nullEmptyStrings, type Streaming, WIDENING } from './parsed-values.js';
import { safeguards } from './safeguards.js';
import { executeSecretly } from './session.js';
import { MAX_LONG, MAX_PRECISION, MAX_VARCHAR, parseType } from './types.js';

const SPARE_DIGITS = 18;

export function chooseServerCopy({ path }: OfferedFiles, address: ServerAddress, options: VerticaOptions): Method {
  if (options.method !== 'server')
    throw usageError('--method server-pull reads another cluster, and cannot read files', 'Use --method server');
  // FCSVPARSER has no mark for NULL, and no way to keep a blank line.
  const unknown = { null: options.null !== '""' && options.null, emptyRows: options.emptyRows === 'keep' };
  const [idle] =
    Object.entries({ ...unknown, rename: options.rename, peerAddress: options.peerAddress }).find(
      ([, value]) => value || value === '',
    ) ?? [];
  if (idle) throw noEffect(flagName(idle), 'on files that the server reads', 'Leave --method out');
  if (options.onNewColumn === 'add')
    throw usageError(
      "--on-new-column add cannot see the files' new columns when the server reads them",
      'Add them to the table first, or leave --method out',
    );
  if (path.startsWith('s3://')) s3Parameters(address);
  return {
    method: 'server',
    pull: 'files',
    reason: `Vertica reads ${path} itself, on any node`,
    warnings: [],
  };
}

function widerType({ name, type, declared, growsTo }: Column): string {
  const refusal = (problem: string) => targetError('column_refused', problem, 'Leave --method out');
  switch (type.kind) {
    case 'integer':
    case 'decimal': {
      const { precision = 0, scale = 0 } = standardSize(type) ?? {};
      const spare = Math.min(SPARE_DIGITS, MAX_PRECISION - precision);
      return `numeric(${precision + spare},${scale + spare})`;
    }
    case 'text': {
      // Room for one more character of any width, or for all that the column could grow to hold.
      const bytes = Math.max(Number(type.maxBytes) + WIDENING, growsTo ? MAX_VARCHAR : 0);
      if (type.padded) return `char(${Math.min(bytes, MAX_VARCHAR)})`;
      return bytes > MAX_VARCHAR ? `long varchar(${Math.min(bytes, MAX_LONG)})` : `varchar(${bytes})`;
    }
    case 'date':
      return 'timestamp';
    case 'binary':
      throw refusal(`Vertica would not read column "${name}" (${declared}) of a file as hex`);
    case 'interval':
      // No wider type would do, since an interval's units say what its text means.
      if (type.months === 1 || type.micros === 1) return String(declared);
      throw refusal(`Vertica would silently drop the smaller units of a file's column "${name}" (${declared})`);
    default:
      return 'precision' in type ? type.kind : String(declared);
  }
}

export function widen(column: Column): Column {
  const declared = widerType(column);
  return { name: column.name, declared, type: parseType(declared), nullable: true };
}

/** The cluster uses its own credentials, unless the address says to lend it ours. */
function s3Parameters({ settings: { s3_credentials: from = 'cluster' } }: ServerAddress): [string, string][] {
  if (from === 'cluster') return [];
  if (from !== 'env') throw usageError('s3_credentials must be cluster or env');
  const { env } = process;
  if (!env.AWS_ACCESS_KEY_ID || !env.AWS_SECRET_ACCESS_KEY)
    throw usageError('s3_credentials=env needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY', 'Export them');
  const [, scheme, endpoint] =
    /^(https?):\/\/([^/]+)/.exec(env.AWS_ENDPOINT_URL_S3 ?? env.AWS_ENDPOINT_URL ?? '') ?? [];
  const parameters = {
    AWSAuth: `${env.AWS_ACCESS_KEY_ID}:${env.AWS_SECRET_ACCESS_KEY}`,
    AWSSessionToken: env.AWS_SESSION_TOKEN,
    AWSRegion: env.AWS_REGION ?? env.AWS_DEFAULT_REGION,
    AWSEndpoint: endpoint,
    AWSEnableHttps: scheme === 'http' ? '0' : undefined,
  };
  return Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : []));
}

export async function lendCredentials(session: Session, path: string, address: ServerAddress): Promise<void> {
  for (const [name, value] of path.startsWith('s3://') ? s3Parameters(address) : []) {
    const secrets = /Auth|Token/.test(name) ? [value, ...value.split(':')] : [];
    await executeSecretly(session, `ALTER SESSION SET ${name}=${quoteText(value)}`, secrets);
  }
}

function csvParser(columns: Column[], { header }: VerticaOptions): string {
  const names = columns.map(({ name }) => name).join(',');
  const parameters = [header === false && `header=false, header_names=${quoteText(names)}`, 'trim=false', STRICTLY];
  return `PARSER FCSVPARSER(${parameters.filter(Boolean).join(', ')})`;
}

export async function copyFiles(
  session: Streaming,
  { path }: OfferedFiles,
  table: QualifiedName,
  { plan, options, address, clauses }: { plan: Plan; options: VerticaOptions; address: ServerAddress; clauses: string },
): Promise<number> {
  const documents = plan.write.columns[0]?.fields;
  await createPrivate(
    { database: safeguards, session, plan },
    table,
    createTable(table, documents ?? plan.columns, { kind: FLEX }),
  );
  await lendCredentials(session, path, address);
  const from = `${quoteText(path)} ON ANY NODE${/\.gz$/i.test(path) ? ' GZIP' : ''}`;
  const parser = documents ? JSON_PARSER : csvParser(plan.columns, options);
  const rows = await session
    .execute(`COPY ${quoteTable(table)} FROM ${from} ${parser} ENFORCELENGTH ABORT ON ERROR ${clauses}`)
    .catch(ifDenied('Grant the user READ on a storage location that holds the files, or leave --method out'));
  await session.execute('COMMIT');
  if (documents) await checkParsed(session, table, documents);
  if (documents || rows === 0) return rows;
  await checkFields(session, table, rows, plan, options);
  await checkEncoding(session, table, plan);
  await checkLanded(session, table, plan);
  await checkParsed(session, table, plan.write.columns);
  if (options.null === undefined) await checkEmptyStrings(session, table, plan.columns, from);
  else await nullEmptyStrings(session, table, plan.columns);
  return rows;
}

const badFile = (problem: string, remedy: string) => sourceError('bad_file', problem, remedy);

/** COPY stores any bytes as text. */
async function checkEncoding(session: Session, table: QualifiedName, { columns }: Plan): Promise<void> {
  const texts = columns.filter(({ type }) => type.kind === 'text' && Number(type.maxBytes) <= MAX_VARCHAR);
  if (texts.length === 0) return;
  const counts = texts.map(({ name }) => `COUNT(CASE WHEN NOT ISUTF8(${quoteName(name)}) THEN 1 END)`);
  const [found = []] = await session.query(`SELECT ${counts.join(', ')} FROM ${quoteTable(table)}`);
  const at = found.findIndex((count) => count !== '0');
  if (at < 0) return;
  throw badFile(
    `Field "${texts[at]?.name}" is not UTF-8 in ${plural(Number(found[at]), 'row')}`,
    'Convert the files, or leave --method out and give --encoding',
  );
}

/** The parser passes over a field that has no column, and leaves NULL in a column that has no field. */
async function checkFields(session: Session, table: QualifiedName, rows: number, plan: Plan, options: VerticaOptions) {
  await session.query(`SELECT COMPUTE_FLEXTABLE_KEYS(${quoteText(quoteTable(table))})`);
  const keysTable = quoteTable({ ...table, name: `${table.name}_keys` });
  const found = await session.query(`SELECT key_name, frequency FROM ${keysTable} ORDER BY key_name`);
  const keys = found.map(([name, frequency]) => ({ name: String(name), rows: Number(frequency) }));
  if (keys.some(({ name }) => name.startsWith('\uFEFF')))
    throw badFile(
      "A file starts with a byte order mark, which Vertica takes for part of the first field's name",
      'Remove it, or leave --method out',
    );
  for (const { name } of plan.columns) {
    const having = keys.reduce((sum, key) => sum + (findNamed([key], name) ? key.rows : 0), 0);
    if (having === rows) continue;
    throw badFile(
      `${formatCount(rows - having)} of the files' ${formatCount(rows)} rows have no field "${name}"`,
      "Check that they have headers and commas, or list the files' columns with --columns",
    );
  }
  if (keys.length === 1 && plan.write.columns[0]?.nullable && !options.mode.keysAlone && !options.emptyRows)
    throw badFile(
      'In a file of one column a NULL is a blank line, which Vertica skips without counting it',
      'Leave --method out to keep such rows, or give --empty-rows skip',
    );
  // A field that not every row has is the tail of a record that is too long, whatever was left out on purpose.
  const chosen =
    options.onNewColumn === 'ignore' || !!(options.columns ?? options.excludeColumns) || options.mode.keysAlone;
  const unknown = keys.find(
    (key) => !findNamed(plan.columns, key.name) && !(chosen && options.header !== false && key.rows === rows),
  );
  if (!unknown) return;
  throw badFile(
    `${formatCount(unknown.rows)} of the files' ${formatCount(rows)} rows have a field "${unknown.name}", which is not a column of the table`,
    'Correct those rows, or use --on-new-column ignore for a column that every file has',
  );
}
