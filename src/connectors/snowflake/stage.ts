import type { Column } from '../../core/columns.js';
import { targetError } from '../../core/errors.js';
import { formatCount } from '../../core/units.js';
import { queryValue } from '../../database/database.js';
import { newName } from '../../database/sql/dialect.js';
import { parseTableName, quoteTable } from '../../database/sql/quoting.js';
import { inFolder, objectStoreFor } from '../../files/stores/index.js';
import type { ObjectStore } from '../../files/stores/object-store.js';
import type { TableName } from '../../spi/plan.js';
import { showNamed } from './catalogue.js';
import { dialect } from './dialect.js';
import { CANONICAL, copyInto, fileFormat, inCopies, putFile, readStageUrl, stagePath } from './loading.js';
import type { SnowflakeSession } from './session.js';
import { fieldsOf } from './values.js';

interface StagedFile {
  name: string;
  rows: number;
}

async function endpointOf(session: SnowflakeSession, { schema, name }: TableName) {
  const listed = await showNamed(
    session,
    'STAGES',
    name,
    schema ?? (await queryValue(session, 'SELECT CURRENT_SCHEMA()')),
  );
  return listed.find((stage) => stage.name === name)?.endpoint;
}

/** Where files wait for COPY. Each load has a folder of its own there. */
export class Stage {
  private constructor(
    private readonly name: string,
    readonly shown: string,
    private readonly external?: { url: string; store: ObjectStore },
  ) {}

  /** Every user has this one, and needs no right to use it. */
  static readonly ofUser = new Stage('~', "the user's stage");

  static async find(session: SnowflakeSession, given: string | undefined): Promise<Stage> {
    if (given === undefined) return Stage.ofUser;
    const { schema, name } = parseTableName(given.replace(/^@/, ''), '--snowflake-stage');
    const stage = { schema: schema && newName(schema, dialect), name: newName(name, dialect) };
    const quoted = quoteTable(stage);
    const properties = await session.records(`DESC STAGE ${quoted}`);
    const location = properties.find(({ property }) => property === 'URL')?.property_value;
    const [listed]: string[] = location?.startsWith('[') ? JSON.parse(location) : [location];
    if (!listed) return new Stage(quoted, `the stage ${given}`);
    const endpoint = listed.startsWith('s3compat:') ? await endpointOf(session, stage) : undefined;
    const place = readStageUrl(listed, endpoint);
    if (!place)
      throw targetError(
        'stage_refused',
        `The stage ${given} is at ${listed}, where bulkhaul cannot upload files`,
        'Give --snowflake-stage a stage that is internal, or on S3 or Azure',
      );
    const { url, site } = place;
    const store = await objectStoreFor(url, 'target', site);
    return new Stage(quoted, `the stage ${given}, at ${url}`, { url, store });
  }

  /** A PUT can end without an error and without having sent the file. */
  async put(session: SnowflakeSession, folder: string, path: string, name: string, signal: AbortSignal): Promise<void> {
    const { external } = this;
    if (external) return external.store.upload(path, inFolder(external.url, folder + name), signal);
    const results = await session.records(putFile(path, this.path(folder)));
    const status = results.map((result) => result.status).join() || 'no status';
    if (status === 'UPLOADED') return;
    const remedy = 'Nothing was published: run the copy again';
    throw targetError('put_failed', `The PUT of ${name} to ${this.shown} ended with ${status}`, remedy);
  }

  /** A COPY can succeed while it skips a file or a row. */
  async copy(
    session: SnowflakeSession,
    folder: string,
    files: StagedFile[],
    { table, columns }: { table: TableName; columns: Column[] },
  ): Promise<void> {
    const copy = { table: quoteTable(table), from: this.path(folder), fields: fieldsOf(columns) };
    for (const some of inCopies(files)) {
      // Whether a rollback takes back the load history is not documented, so that history must have no say.
      const sql = `${copyInto({ ...copy, files: some, format: fileFormat(CANONICAL) })} FORCE = TRUE`;
      const results = new Map((await session.records(sql)).map((result) => [result.file?.split('/').at(-1), result]));
      for (const { name, rows } of some) {
        const { status = 'no result', rows_loaded: loaded, first_error: why } = results.get(name) ?? {};
        const remedy = 'Nothing was published: run the copy again, and report this if it recurs';
        if (status?.toUpperCase() !== 'LOADED')
          throw targetError('file_skipped', `COPY gave ${status} for ${name}${why ? `: ${why}` : ''}`, remedy);
        if (Number(loaded) !== rows) {
          const counts = `${formatCount(Number(loaded))} rows of ${name}, which holds ${formatCount(rows)}`;
          throw targetError('count_mismatch', `COPY loaded ${counts}`, remedy);
        }
      }
    }
  }

  path(folder: string): string {
    return stagePath(this.name, folder);
  }

  async clear(session: SnowflakeSession, folder: string): Promise<void> {
    const { external } = this;
    if (!external) return void (await session.execute(`REMOVE ${this.path(folder)}`));
    await external.store.removeFolder(inFolder(external.url, folder));
  }
}
