// The SHOW commands that list objects, after their pages in the SQL reference. None needs a warehouse.
// They are SHOW TABLES, OBJECTS, SCHEMAS and STAGES, with LIKE, STARTS WITH and LIMIT.
// Guess: SHOW gives the same time of creation as INFORMATION_SCHEMA.
import { compileError } from './errors.js';
import { type Execution, report, type Session, samePath } from './session.js';
import { listedTables } from './staleness.js';
import type { Result } from './store.js';
import type { Cursor } from './tokens.js';

const MOST_ROWS = 10_000;

interface Listed {
  path: string[];
  created?: Date;
  /** The columns that TERSE leaves out. */
  details?: Record<string, string | undefined>;
  kind?: string;
}

const tables = (session: Session): Listed[] =>
  listedTables(session).map(({ path, created, owner, transient, comment = '' }) => ({
    path,
    created,
    kind: owner ? 'TEMPORARY' : transient ? 'TRANSIENT' : 'TABLE',
    details: { comment, is_external: 'N', is_event: 'N' },
  }));

const KINDS: Record<string, (session: Session) => Listed[]> = {
  TABLES: tables,
  OBJECTS: (session) => tables(session).map((table) => ({ ...table, kind: 'TABLE' })),
  VIEWS: () => [],
  SCHEMAS: ({ account, database }) => [...account.schemas, [database, 'INFORMATION_SCHEMA']].map((path) => ({ path })),
  STAGES: ({ account }) =>
    account.objects.Stage.map(({ path, url = '', endpoint }) => ({ path, details: { url, endpoint } })),
};

/** It ignores case. The pages give no way to escape a wildcard, but drivers use a backslash. */
function like(pattern: string): RegExp {
  const plain = (text: string) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
  const source = pattern.replace(/\\?./gsu, (part) => ({ '%': '.*', _: '.' })[part] ?? plain([...part].at(-1)));
  return new RegExp(`^${source}$`, 'isu');
}

export async function show(cursor: Cursor, { session }: Execution): Promise<Result> {
  const terse = cursor.accept('TERSE');
  const list = KINDS[cursor.expect(...Object.keys(KINDS))];
  const text = (clause: string) => (cursor.accept(clause) ? cursor.next('string').text : undefined);
  const pattern = like(text('LIKE') ?? '%');
  const inSchema = cursor.accept('IN SCHEMA', 'IN DATABASE') === 'IN SCHEMA';
  const scope = inSchema ? session.qualify(cursor.name(), 2) : [session.database];
  const prefix = text('STARTS WITH') ?? '';
  const limit = cursor.accept('LIMIT') ? Number(cursor.next('number').text) : undefined;
  const after = (limit && text('FROM')) || '';
  cursor.end();
  if (inSchema && scope[1] !== 'INFORMATION_SCHEMA' && !session.account.schemas.some((path) => samePath(path, scope)))
    throw compileError('002043', '02000', 'Object does not exist, or operation cannot be performed.');
  const named = (name: string) => pattern.test(name) && name.startsWith(prefix) && name > after;
  const found = list(session)
    .filter(({ path }) => samePath(path.slice(0, scope.length), scope) && named(path.at(-1)))
    .toSorted((a, b) => (a.path.join('\0') < b.path.join('\0') ? -1 : 1));
  if ((limit ?? found.length) > MOST_ROWS)
    throw compileError('090153', '22000', `The result set size exceeded the max number of rows(${MOST_ROWS})`);
  const more = terse ? [] : Object.keys(found[0]?.details ?? {});
  const result = report(
    ['created_on', 'name', 'kind', 'database_name', 'schema_name', ...more],
    found
      .slice(0, limit)
      .map(({ path, created = new Date(0), kind, details }) => [
        created.toJSON().replace('T', ' ').replace('Z', '+00'),
        path.at(-1),
        kind,
        path[0],
        path[2] && path[1],
        ...more.map((name) => details[name]),
      ]),
  );
  result.columns[0].type = { kind: 'timestamp_ltz', scale: 3 };
  return result;
}
