// EXPORT TO PARQUET. DuckDB writes the files, so a timestamp has 64 bits where Vertica's has 96.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { fromBytes } from '../bytes.js';
import { cast } from '../compile/coerce.js';
import { compileQuery, readFrom } from '../compile/query.js';
import { type Context, compute, newContext, type Typed } from '../compile/typed.js';
import { demandSuperuser } from '../engine/rights.js';
import type { Session } from '../engine/session.js';
import { quote } from '../engine/storage-types.js';
import { SqlError } from '../errors.js';
import type { ExportParquet } from '../sql/ast.js';
import { digitsOf, isBinary, isText, scaleOf, typeName, varchar } from '../types/types.js';
import { putS3Object } from './s3.js';

const PARAMETERS = ['directory', 'filesizemb', 'rowgroupsizemb', 'compression'];
const MAX_PRECISION = 38;
/** Each node writes its own files. */
const FILES = 2;

function written(context: Context, value: Typed): string {
  const { type } = value;
  const hex = () => {
    const toHex = (bytes: string) => Buffer.from(bytes, 'latin1').toString('hex');
    return `unhex(${compute(context, 'parquet bytes', [value], varchar(65_000), toHex).sql})`;
  };
  const text = () => cast(context, value, varchar(200)).sql;
  if (['int', 'float', 'boolean'].includes(type.kind)) return value.sql;
  if (isText(type)) return `decode(${hex()})`;
  if (isBinary(type)) return hex();
  if (type.kind === 'date') return `${text()}::DATE`;
  if (type.kind.startsWith('timestamp')) return `${text()}::TIMESTAMP`;
  if (type.kind === 'numeric' && digitsOf(type) <= MAX_PRECISION)
    return `${text()}::DECIMAL(${digitsOf(type)}, ${scaleOf(type)})`;
  throw new SqlError('0A000', `The type ${typeName(type)} cannot be exported to Parquet`);
}

/**
 * Counts the rows.
 * It needs a new directory, and gives its count. Vendor: EXPORT TO PARQUET (10.1).
 * Guess: the files have the types that bulkhaul would write. Each export checks its files.
 */
export async function exportParquet(session: Session, { parameters, query, epoch }: ExportParquet): Promise<number> {
  const unknown = Object.keys(parameters).find((name) => !PARAMETERS.includes(name));
  if (unknown || !parameters.directory) throw new SqlError('22023', `Invalid parameter ${unknown ?? 'directory'}`);
  const directory = fromBytes(parameters.directory);
  const inS3 = directory.startsWith('s3://');
  if (!inS3) demandSuperuser(session.user, 'export to a path outside a granted storage location');
  if (!inS3 && !isAbsolute(directory)) throw new SqlError('22023', `Path [${parameters.directory}] must be absolute`);
  if (!inS3 && existsSync(directory)) throw new SqlError('58030', `Directory [${parameters.directory}] exists`);
  const context = newContext(session, session.database.readableEpoch(epoch));
  const relation = compileQuery(context, query);
  const { values, from } = readFrom(context, relation);
  const list = relation.columns.map(
    ({ name }, at) => `${written(context, values[at] as Typed)} AS "${fromBytes(name).replaceAll('"', '""')}"`,
  );
  const [folder, rows] = [
    await mkdtemp(join(tmpdir(), 'vertica-export-')),
    `export${session.database.catalog.nextId()}`,
  ];
  try {
    await session.duck.run(`CREATE TABLE ${rows} AS SELECT ${list}${from}`);
    let count = 0;
    for (let part = 0; part < FILES; part++) {
      const name = `${randomBytes(4).toString('hex')}-${session.node.name}-${part}-0.parquet`;
      const [path, some] = [join(folder, name), `SELECT * FROM ${rows} WHERE rowid % ${FILES} = ${part}`];
      const { rowsChanged } = await session.duck.run(`COPY (${some}) TO ${quote(path)} (FORMAT parquet)`);
      count += rowsChanged;
      if (rowsChanged === 0) await rm(path);
      else if (inS3) await putS3Object(`${directory}/${name}`, await readFile(path), session.settings.aws);
    }
    if (!inS3) await cp(folder, directory, { recursive: true });
    return count;
  } finally {
    await session.duck.run(`DROP TABLE IF EXISTS ${rows}`);
    await rm(folder, { recursive: true });
  }
}
