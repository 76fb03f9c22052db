// Files whose records have keys. A record is the one field $1, as JSON in which every scalar is a marked string.
// JSON and Parquet load through a SELECT of GET($1, 'name'). Vendor: Transforming data during a load.
// BINARY_AS_TEXT and USE_LOGICAL_TYPE have the defaults of the page COPY INTO <table>. That page also says that
// MATCH_BY_COLUMN_NAME fails on an empty string in Parquet, so bulkhaul's scripts do not use it.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { SqlError } from './errors.js';
import { decompressed, type FileRecord, type Format } from './file-format.js';
import type { Quirk } from './quirks.js';

const SCALAR = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|-?\d[\d.e+-]*|true|false/gi;

/**
 * A number with an exponent, or of more than 38 digits, becomes a double.
 * Guess: a real account makes a double of the same numbers.
 */
function marked(token: string, string?: string, colon?: string): string {
  if (string) return colon ? token : `"s${token.slice(1)}`;
  const rounds = /\de/i.test(token) || token.replace(/\D/g, '').length > 38;
  return `"n${rounds ? Number(token) : token}"`;
}

/** An object does not keep the order of its keys. */
function jsonOf(value): string {
  if (value === null) return 'null';
  if (typeof value === 'string') return value[0] === 's' ? JSON.stringify(value.slice(1)) : value.slice(1);
  if (Array.isArray(value)) return `[${value.map(jsonOf)}]`;
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${jsonOf(value[key])}`)}}`;
}

/**
 * GET, as the text that a cast starts from. A key's case matters, and a JSON null is cast to NULL.
 * Guess: GET gives text, so its casts are those of text.
 */
export function member(record: string, key: string): string | null {
  const value = new Map(Object.entries(JSON.parse(record))).get(key) ?? null;
  return typeof value === 'string' ? value.slice(1) : value && jsonOf(value);
}

async function parquetRecords(bytes: Buffer, format: Format): Promise<string[]> {
  const folder = mkdtempSync(join(tmpdir(), 'snowflake-'));
  const instance = await DuckDBInstance.create(':memory:', { threads: '1', autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  try {
    writeFileSync(join(folder, 'file.parquet'), bytes);
    const from = `FROM read_parquet('${join(folder, 'file.parquet')}')`;
    const rowsOf = async (sql: string) => (await connection.runAndReadAll(sql)).getRows() as string[][];
    const columns = await rowsOf(`SET TimeZone = 'UTC'; DESCRIBE ${from}`);
    const texts = columns.map(([, type], i) => {
      if (type === 'BLOB') return format.BINARY_AS_TEXT ? `decode(#${i + 1})` : `hex(#${i + 1})`;
      if (type === 'TIMESTAMP_NS' && !format.USE_LOGICAL_TYPE) return `epoch_ns(#${i + 1})::VARCHAR`;
      return `#${i + 1}::${type === 'FLOAT' ? 'DOUBLE::' : ''}VARCHAR`;
    });
    const rows = await rowsOf(`SELECT ${texts.map((text) => `'s' || ${text}`)} ${from}`);
    return rows.map((row) => JSON.stringify(Object.fromEntries(columns.map(([name], i) => [name, row[i]]))));
  } catch (error) {
    throw new SqlError('100112', '22000', `Error parsing the parquet file: ${error.message}`);
  } finally {
    connection.closeSync();
    instance.closeSync();
    rmSync(folder, { recursive: true });
  }
}

export async function readDocuments(bytes: Buffer, format: Format, quirks: Quirk[]): Promise<FileRecord[]> {
  const lines = () =>
    String(decompressed(bytes, format, quirks))
      .split('\n')
      .filter(Boolean);
  const records =
    format.TYPE === 'PARQUET'
      ? await parquetRecords(bytes, format)
      : lines().map((line) => line.replace(SCALAR, marked));
  return records.map((record, i) => ({ fields: [record], line: i + 1 }));
}
