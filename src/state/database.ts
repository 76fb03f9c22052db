import { mkdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type Database from 'libsql';
import { BulkhaulError, codeOf, messageOf, missingPackage, usageError } from '../core/errors.js';
import { makePrivateFile, PRIVATE_FOLDER, restrict } from '../core/private-files.js';
import { sqlFile } from '../database/sql/quoting.js';

/** Each takes the database from the version of its position to the next. A released one never changes. */
const MIGRATIONS = ['001', '002'];

/** To make and remove the journal for each commit waits for whatever else the disk has to write. */
const SETTINGS = 'PRAGMA busy_timeout = 30000; PRAGMA journal_mode = PERSIST';
const BEGIN = 'BEGIN IMMEDIATE';

export function stateFolder(given: string | undefined): string {
  const { BULKHAUL_STATE, XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  const usual = join(XDG_STATE_HOME || LOCALAPPDATA || join(homedir(), '.local', 'state'), 'bulkhaul');
  return resolve(given ?? (BULKHAUL_STATE || usual));
}

function migrate(database: Database.Database, folder: string): void {
  database.exec(BEGIN);
  const [{ user_version: version }] = database.prepare('PRAGMA user_version').all() as [{ user_version: number }];
  if (version > MIGRATIONS.length)
    throw usageError(
      `The state in ${folder} was written by a newer version`,
      'Upgrade bulkhaul, or use another --state',
    );
  for (const name of MIGRATIONS.slice(version)) database.exec(sqlFile(`state/${name}.sql`));
  database.exec(`PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
}

export function openStateDatabase(folder: string): Database.Database {
  let database: Database.Database | undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER });
    // The folder may be the user's, and shared. What is ours in it is closed, whichever version made it.
    for (const name of ['rejects', 'work', 'locks', 'state.db-journal']) restrict(join(folder, name));
    database = openSqlite(join(folder, 'state.db'));
    database.exec(SETTINGS);
    migrate(database, folder);
    return database;
  } catch (error) {
    database?.close();
    if (error instanceof BulkhaulError) throw error;
    throw usageError(
      `Cannot keep state in ${folder}: ${messageOf(error)}`,
      'Name a folder that can be written with --state',
    );
  }
}

/** A second connection, which waits for the disk on a thread of libsql's. */
export interface BackgroundDatabase {
  /** It has the lock before it returns, so whatever is written after the call lands after these. */
  commit(writes: [sql: string, values: unknown[]][]): Promise<void>;
  close(): void;
}

/** For a state that is open already. `statements` are all that it will be given. */
export async function openInBackground(folder: string, statements: string[]): Promise<BackgroundDatabase> {
  const database = new (createRequire(import.meta.url)('libsql/promise'))(join(folder, 'state.db'));
  await database.exec(SETTINGS);
  const prepared = new Map<string, Database.Statement>();
  for (const sql of [BEGIN, ...statements]) prepared.set(sql, await database.prepare(sql));
  const run = (sql: string, values: unknown[] = []) => (prepared.get(sql) as Database.Statement).run(values);
  return {
    async commit(writes) {
      run(BEGIN);
      try {
        for (const [sql, values] of writes) run(sql, values);
        await database.exec('COMMIT');
      } catch (error) {
        if (database.inTransaction) await database.exec('ROLLBACK');
        throw error;
      }
    },
    close: () => database.close(),
  };
}

/** libsql's binary is an optional dependency of its own, so `npm install --omit=optional` leaves it out. */
export function openSqlite(path: string): Database.Database {
  let Sqlite: typeof Database;
  try {
    Sqlite = createRequire(import.meta.url)('libsql');
  } catch (error) {
    throw codeOf(error) === 'MODULE_NOT_FOUND' ? missingPackage("libsql's binary", error) : error;
  }
  // SQLite gives a journal the mode of its database.
  makePrivateFile(path);
  return new Sqlite(path);
}
