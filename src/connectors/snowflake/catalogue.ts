// SHOW and DESCRIBE need no warehouse, where INFORMATION_SCHEMA can take minutes in a large database.

import type { Column } from '../../core/columns.js';
import type { Commits } from '../../database/source/cursor/commits.js';
import { quoteName, quoteTable } from '../../database/sql/quoting.js';
import { subquery } from '../../database/sql/selection.js';
import type { Table, TableColumn } from '../../database/table.js';
import type { QualifiedName } from '../../spi/plan.js';
import { quoteString } from './dialect.js';
import type { CommandRow, SnowflakeSession } from './session.js';
import { parseType } from './types.js';

/** The most that one SHOW gives. */
const PAGE_ROWS = 10_000;

interface Described {
  column: TableColumn;
  /** Its COLLATE clause. */
  collation: string | undefined;
  hasSequence: boolean;
}

const namesOf = (listed: CommandRow[]) => listed.map(({ name }) => String(name));
const isTable = ({ is_external, is_event }: CommandRow) => is_external !== 'Y' && is_event !== 'Y';

/** Lists what has this name in any case. LIKE has no documented escape, so it may find more, which is left out here. */
export async function showNamed(session: SnowflakeSession, what: string, name: string, schema?: string) {
  const scope = schema === undefined ? 'DATABASE' : `SCHEMA ${quoteName(schema)}`;
  const listed = await session.records(`SHOW ${what} LIKE ${quoteString(name.replace(/[\\%]/g, '_'))} IN ${scope}`);
  return listed.filter((found) => found.name?.toLowerCase() === name.toLowerCase());
}

export function showStarting(session: SnowflakeSession, schema: string, prefix: string): Promise<CommandRow[]> {
  return session.records(`SHOW TABLES IN SCHEMA ${quoteName(schema)} STARTS WITH ${quoteString(prefix)}`);
}

function readColumn({ name, type, kind, default: fallback, 'null?': nullable }: CommandRow): Described {
  const [declared = '', collation] = String(type).split(/ (?=COLLATE )/);
  const fill = kind === 'VIRTUAL' ? 'computed' : fallback ? 'default' : 'null';
  return {
    column: { name: String(name), nullable: nullable === 'Y', fill, declared, type: parseType(declared) },
    collation,
    hasSequence: /^IDENTITY START |\.NEXTVAL$/i.test(fallback ?? ''),
  };
}

const lastDescribed = new WeakMap<SnowflakeSession, { table: string; columns: Described[] }>();

async function describe(session: SnowflakeSession, table: QualifiedName): Promise<Described[]> {
  const columns = (await session.records(`DESCRIBE TABLE ${quoteTable(table)}`)).map(readColumn);
  lastDescribed.set(session, { table: quoteTable(table), columns });
  return columns;
}

/** A publish looks its target up as it starts, and that answer serves its later questions. */
export async function asLastSeen(session: SnowflakeSession, table: QualifiedName): Promise<Described[]> {
  const last = lastDescribed.get(session);
  return last?.table === quoteTable(table) ? last.columns : describe(session, table);
}

/** The schemas and tables of the address's database. */
export class Catalogue {
  /** The schemas that were seen to exist, by their name in lower case. */
  private readonly schemas = new Map<string, string[]>();

  async hasSchema(session: SnowflakeSession, name: string): Promise<boolean> {
    return (await this.schemasNamed(session, name)).includes(name);
  }

  async findTables(session: SnowflakeSession, name: string, wanted: string, home: string): Promise<Table[]> {
    const tables: Table[] = [];
    for (const schema of await this.schemasNamed(session, wanted)) {
      const listed = await showNamed(session, 'TABLES', name, schema);
      const views = namesOf(listed).includes(name) ? [] : await showNamed(session, 'TERSE VIEWS', name, schema);
      for (const found of [...listed, ...views]) {
        const table = { schema, name: String(found.name) };
        const columns = (await describe(session, table)).map(({ column }) => column);
        tables.push({ ...table, isView: views.includes(found) || !isTable(found), visible: schema === home, columns });
      }
    }
    return tables;
  }

  async tablesLike(session: SnowflakeSession, schema: string, prefix: string): Promise<string[]> {
    return (await this.hasSchema(session, schema)) ? namesOf(await showStarting(session, schema, prefix)) : [];
  }

  /** Snowflake shows no id, but the moment of a table's creation stays with it through a rename. */
  async tableId(session: SnowflakeSession, { schema, name }: QualifiedName): Promise<string | undefined> {
    const listed = (await this.hasSchema(session, schema))
      ? await showNamed(session, 'TERSE TABLES', name, schema)
      : [];
    // Logs hold it with nine decimals.
    return listed
      .find((found) => found.name === name)
      ?.created_on?.replace('T', ' ')
      .replace('Z', '000000');
  }

  private async schemasNamed(session: SnowflakeSession, name: string): Promise<string[]> {
    const known = this.schemas.get(name.toLowerCase());
    if (known?.includes(name)) return known;
    const found = namesOf(await showNamed(session, 'TERSE SCHEMAS', name));
    this.schemas.set(name.toLowerCase(), found);
    return found;
  }
}

export async function namesakes(session: SnowflakeSession, name: string): Promise<QualifiedName[]> {
  const listed = await showNamed(session, 'TERSE OBJECTS', name);
  return listed.map((found) => ({ schema: String(found.schema_name), name: String(found.name) }));
}

async function showAll(session: SnowflakeSession, command: string): Promise<CommandRow[]> {
  const listed = new Map<string, CommandRow>();
  for (let from = ''; ; ) {
    const page = await session.records(`${command} LIMIT ${PAGE_ROWS}${from}`);
    for (const found of page) listed.set(String(found.name), found);
    if (page.length < PAGE_ROWS) return [...listed.values()];
    from = ` FROM ${quoteString(String(page.at(-1)?.name))}`;
  }
}

export async function listTables(
  session: SnowflakeSession,
  isWanted: (schema: string) => boolean,
): Promise<QualifiedName[]> {
  const tables: QualifiedName[][] = [];
  for (const schema of namesOf(await showAll(session, 'SHOW TERSE SCHEMAS IN DATABASE')).filter(isWanted)) {
    const listed = await showAll(session, `SHOW TABLES IN SCHEMA ${quoteName(schema)}`);
    tables.push(namesOf(listed.filter(isTable)).map((name) => ({ schema, name })));
  }
  return tables.flat();
}

/** A result's description has names of its own for the types. */
function declaredOf(given: string, precision: number, scale: number): string {
  const name = given.toUpperCase();
  const spellings: Record<string, string> = {
    TEXT: `VARCHAR(${2 ** 24})`,
    BINARY: `BINARY(${2 ** 23})`,
    FIXED: `NUMBER(${precision},${scale})`,
    REAL: 'FLOAT',
  };
  return spellings[name] ?? (name.startsWith('TIME') ? `${name}(${scale})` : name);
}

export async function describeQuery(session: SnowflakeSession, query: string): Promise<Column[]> {
  const statement = await session.run(`SELECT * FROM ${subquery(query)} LIMIT 0`);
  return (statement.getColumns() ?? []).map((column) => {
    const declared = declaredOf(column.getType(), column.getPrecision(), column.getScale());
    return { name: column.getName(), nullable: true, declared, type: parseType(declared) };
  });
}

const ACCOUNT = `SELECT CURRENT_REGION(), CURRENT_ACCOUNT(), CURRENT_DATABASE(), CURRENT_SCHEMA(), CURRENT_USER(),
  CURRENT_ROLE(), TO_VARCHAR(SYSDATE(), 'YYYY-MM-DD HH24:MI:SS.FF9')`;

/** Snowflake shows other users' transactions only to an account's administrator, and enforces no key. */
export const commits: Commits = {
  async account(session) {
    const [[region, account, database, searchPath, user, role, utc] = []] = await session.query(ACCOUNT);
    const now = Date.parse(`${String(utc).slice(0, 23).replace(' ', 'T')}Z`) + 1;
    return { server: [region, account, database], user: [user, role], searchPath, now };
  },
};
