// The statements that load staged files, for the target and for an export's script alike.

import type { Column } from '../../core/columns.js';
import { partitionOf } from '../../files/stores/bucket.js';
import type { Site } from '../../spi/connector.js';
import { quoteString } from './dialect.js';
import { declare } from './types.js';

const FILES_PER_COPY = 1000;

interface StagedCsv {
  delimiter: string;
  null: string;
  /** Snowflake skips lines, and not records. */
  headerLines: number;
}

export const CANONICAL: StagedCsv = { delimiter: ',', null: '', headerLines: 0 };

/** Every option is stated, since the defaults take `\N` for NULL and a backslash for an escape. */
export function fileFormat({ delimiter, null: mark, headerLines }: StagedCsv): string {
  return `TYPE = CSV COMPRESSION = GZIP ENCODING = 'UTF8'
  FIELD_DELIMITER = ${quoteString(delimiter)} RECORD_DELIMITER = '\\n' SKIP_HEADER = ${headerLines}
  FIELD_OPTIONALLY_ENCLOSED_BY = '"' ESCAPE = NONE ESCAPE_UNENCLOSED_FIELD = NONE
  NULL_IF = (${mark && quoteString(mark)}) EMPTY_FIELD_AS_NULL = TRUE TRIM_SPACE = FALSE
  MULTI_LINE = TRUE SKIP_BLANK_LINES = FALSE BINARY_FORMAT = HEX REPLACE_INVALID_CHARACTERS = FALSE`;
}

/** By the value of `--out-format`. By default Parquet's bytes are taken for text, and some of its times for integers. */
export const KEYED_FORMATS: Record<string, string> = {
  parquet: 'TYPE = PARQUET COMPRESSION = AUTO USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE NULL_IF = ()',
  jsonl: 'TYPE = JSON COMPRESSION = GZIP NULL_IF = () REPLACE_INVALID_CHARACTERS = FALSE',
};

/** A stage's folder. `stage` is `~` or a quoted name. */
export function stagePath(stage: string, folder = ''): string {
  const path = `@${stage}/${folder}`;
  return /^[\w@~"./$-]+$/.test(path) ? path : quoteString(path);
}

export function putFile(path: string, to: string): string {
  const file = quoteString(`file://${/^[a-z]:\\/i.test(path) ? path.replaceAll('\\', '/') : path}`);
  const compression = path.endsWith('.parquet') ? 'NONE' : 'GZIP';
  return `PUT ${file} ${to} AUTO_COMPRESS = FALSE SOURCE_COMPRESSION = ${compression} OVERWRITE = TRUE`;
}

export function inCopies<T>(files: T[]): T[][] {
  return Array.from({ length: Math.ceil(files.length / FILES_PER_COPY) }, (_, at) =>
    files.slice(at * FILES_PER_COPY, (at + 1) * FILES_PER_COPY),
  );
}

/** A field in the select list of a COPY. Text is never coerced to BINARY, and `Infinity` is documented only for TO_DOUBLE. */
export function castField({ type }: Column, at: number): string {
  const field = `$${at + 1}`;
  if (type.kind === 'binary') return `TO_BINARY(${field}, 'HEX')`;
  return type.kind === 'float' ? `TO_DOUBLE(${field})` : field;
}

/** The same for a record with keys. MATCH_BY_COLUMN_NAME is no use, since it fails on an empty string in Parquet. */
export function castKey({ name, type }: Column, format: string): string {
  const value = `GET($1, ${quoteString(name)})`;
  if (type.kind === 'binary' && format === 'jsonl') return `TO_BINARY(${value}::VARCHAR, 'HEX')`;
  return type.kind === 'float' ? `TO_DOUBLE(${value})` : `${value}::${declare(type)}`;
}

interface Copy {
  table: string;
  from: string;
  /** The expressions that make a row from a record, where it is not loaded as it is. */
  fields?: string[] | undefined;
  files: { name: string }[];
  format: string;
}

export function copyInto({ table, from, fields, files, format }: Copy): string {
  return `COPY INTO ${table}
FROM ${fields ? `(SELECT ${fields.join(', ')} FROM ${from})` : from}
FILES = (
  ${files.map(({ name }) => quoteString(name)).join(',\n  ')})
FILE_FORMAT = (${format})
ON_ERROR = ABORT_STATEMENT`;
}

/** Snowflake has a URL scheme for each of these partitions of AWS. Our URLs do not, so a region stands for each. */
const REGIONS: Record<string, string> = { s3gov: 'us-gov-west-1', s3china: 'cn-north-1' };
/** No other host may be sent this machine's Azure token. */
const AZURE_HOST = /^(\w+)\.blob\.core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)$/;

/** `endpoint` is that of an s3compat stage. Gives nothing for a store that we cannot write to. */
export function readStageUrl(listed: string, endpoint?: string | null): { url: string; site: Site } | undefined {
  const [, scheme = '', host = '', path = ''] = /^(\w+):\/\/([^/]+)(.*)$/s.exec(listed) ?? [];
  const account = scheme === 'azure' && AZURE_HOST.exec(host)?.[1];
  if (account) return { url: `azure://${account}${path}`, site: { endpoint: `https://${host}` } };
  const url = `s3://${host}${path}`;
  if (scheme === 's3compat' && endpoint)
    return { url, site: { endpoint: endpoint.replace(/^(https:\/\/)?/, 'https://') } };
  return scheme === 's3' || REGIONS[scheme] ? { url, site: { region: REGIONS[scheme] } } : undefined;
}

/** The options of CREATE STAGE that say where a folder is. */
export function stageLocation(url: string, { endpoint = '', region = '' }: Site = {}): string {
  // Snowflake reaches an endpoint only by HTTPS on the usual port.
  const [, host = ''] = /^https:\/\/([^/:]+)(?:\/|$)/.exec(endpoint) ?? [];
  const at = (start: RegExp, spelled: string) => `URL = ${quoteString(url.replace(start, spelled))}`;
  if (url.startsWith('azure:'))
    return at(/^azure:\/\/[^/.]+(?=\/)/, `$&.blob.core.${AZURE_HOST.exec(host)?.[2] ?? 'windows.net'}`);
  if (host && !/\.amazonaws\.com(\.cn)?$/.test(host)) return `${at(/^s3/, 's3compat')} ENDPOINT = ${quoteString(host)}`;
  const [scheme = 's3'] = Object.entries(REGIONS).find(([, its]) => partitionOf(its) === partitionOf(region)) ?? [];
  return at(/^s3/, scheme);
}
