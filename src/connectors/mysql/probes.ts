// MySQL is only read, often by an account that may do nothing else. So the values come from a query, not a table.

import { TLSSocket } from 'node:tls';
import { type ColumnType, integerType } from '../../core/columns.js';
import { codeOf } from '../../core/errors.js';
import type { SourceDatabase } from '../../database/database.js';
import { type Bench, scratchName } from '../../database/probes/bench.js';
import { Contradicted, expectSame, type Probe, Skipped, tlsProbe, versionProbe } from '../../database/probes/probe.js';
import { ALL_SAMPLES, expectValues, rowsOfSamples, VALUES_CHANGE } from '../../database/probes/values.js';
import { sqlFile } from '../../database/sql/quoting.js';
import type { Session } from '../../spi/session.js';
import { openTransactions } from './commits.js';
import { dialect, quoteString } from './dialect.js';
import { KEY_REMEDY } from './public-key.js';
import { type MysqlSession, TLS_NAMES } from './session.js';

const LITERALS: Partial<Record<ColumnType['kind'], (text: string) => string>> = {
  text: (text) => `CONVERT(X'${Buffer.from(text).toString('hex')}' USING utf8mb4)`,
  binary: (text) => `X'${text}'`,
  integer: (text) => text,
  decimal: (text) => `CAST(${text} AS DECIMAL(38,12))`,
  float: (text) => (text.includes('e') ? text : `${text}e0`),
  date: (text) => `CAST(${quoteString(text)} AS DATE)`,
  time: (text) => `CAST(${quoteString(text)} AS TIME(6))`,
  timestamp: (text) => `CAST(${quoteString(text)} AS DATETIME(6))`,
};

type SourceBench = Bench<Session, SourceDatabase>;

async function grant(bench: SourceBench, rights: string): Promise<string> {
  const [[database, account] = []] = await bench.query('SELECT DATABASE(), CURRENT_USER()');
  const [, user = '', host = ''] = /^(.*)@(.*)$/s.exec(String(account)) ?? [];
  return `GRANT ${rights} ON ${dialect.quote(String(database))}.* TO ${dialect.quote(user)}@${dialect.quote(host)}`;
}

export const probes: Probe<SourceBench>[] = [
  tlsProbe(TLS_NAMES, async (bench) => ((await bench.session()) as MysqlSession).channel),
  {
    id: 'login-key',
    title: 'The login does not depend on the server remembering the password',
    consequence: `Once the server has restarted, a caching_sha2_password account cannot log in. ${KEY_REMEDY}`,
    optional: true,
    async run(bench) {
      const { channel, config } = (await bench.session()) as MysqlSession;
      if (channel.socket instanceof TLSSocket || config.socketPath) return;
      if (config.serverPublicKey || config.allowPublicKeyRetrieval) return;
      const keys = await bench.query("SHOW GLOBAL STATUS LIKE 'Caching_sha2_password_rsa_public_key'");
      if (keys.length > 0) throw new Contradicted("There is no TLS, and the address does not give the server's key");
    },
  },
  versionProbe('SELECT VERSION()'),
  {
    id: 'read-rights',
    title: "The user may read the database's tables",
    consequence: 'A copy of those tables fails',
    optional: true,
    async run(bench) {
      const [[seen, closed] = []] = await bench.query(sqlFile('mysql/readable.sql'));
      if (seen === '0') throw new Skipped('The address names no database in which the user sees a table');
      if (closed === '0') return `It may read all ${seen} that it can see`;
      throw new Contradicted(`The user lacks SELECT on ${closed} of ${seen}`, [await grant(bench, 'SELECT')]);
    },
  },
  {
    id: 'lock-rights',
    title: 'The user may lock tables',
    consequence: 'Sessions cannot share a snapshot, so one of them reads all of the chunks',
    optional: true,
    async run(bench) {
      if (!(await bench.value('SELECT DATABASE()'))) throw new Skipped('The address names no database');
      // The right is checked before the name, so no table needs to be locked to find out.
      const error = await bench.query(`LOCK TABLES ${scratchName()} READ`).catch((refusal) => refusal);
      if (codeOf(error) === 'table_not_found') return;
      if (!codeOf(error.cause).includes('DENIED')) throw error;
      throw new Contradicted('The user lacks LOCK TABLES', [await grant(bench, 'SELECT, LOCK TABLES')]);
    },
  },
  {
    id: 'open-transactions',
    title: "The user sees other sessions' open transactions",
    consequence: 'A load with --cursor reads an overlap of at least an hour again, to find rows that commit late',
    optional: true,
    async run(bench) {
      if (await openTransactions(await bench.session())) return;
      throw new Contradicted('The user lacks PROCESS, or the server is a replica or has another transactional engine');
    },
  },
  {
    id: 'time-limit',
    title: 'A read may take as long as it needs',
    consequence: 'The server ends the read of a large table',
    async run(bench) {
      const limits = await bench.query(
        "SHOW SESSION VARIABLES WHERE Variable_name IN ('max_execution_time', 'max_statement_time')",
      );
      for (const [name, limit] of limits) expectSame(String(name), Number(limit), 0);
    },
  },
  {
    id: 'hash',
    title: 'A hash gives every key a chunk, and every chunk some keys',
    consequence: '--split hash fails, or leaves streams idle',
    async run(bench) {
      const keys = Array.from({ length: 32 }, (_, key) => `SELECT ${key} AS n, 'k${key}' AS t`);
      const rows = ['SELECT NULL AS n, NULL AS t', ...keys].join(' UNION ALL ');
      for (const [name, type] of [
        ['n', integerType(64)],
        ['t', { kind: 'text' }],
      ] as const) {
        const bucket = dialect.hashBucket([{ sql: name, column: { name, type, nullable: true } }], 3);
        const buckets = await bench.query(`SELECT DISTINCT ${bucket} FROM (${rows}) AS keyed ORDER BY 1`);
        expectSame('The chunks', buckets.flat(), ['0', '1', '2']);
      }
    },
  },
  {
    id: 'estimates',
    title: 'The planner estimates rows',
    consequence: 'Each plan counts its table, and a large one is planned without knowing its size',
    optional: true,
    async run(bench) {
      const sql = 'SELECT n FROM (SELECT 1 AS n UNION ALL SELECT 2 UNION ALL SELECT 3) AS three';
      if (!(await bench.database.estimateRows?.(await bench.session(), sql)))
        throw new Contradicted('EXPLAIN gives no row estimate');
    },
  },
  {
    id: 'values',
    title: 'Text, binary values, numbers and times are read exactly',
    consequence: VALUES_CHANGE,
    async run(bench) {
      const samples = Object.entries(ALL_SAMPLES).filter(([, [type]]) => LITERALS[type.kind]);
      const rows = rowsOfSamples(Object.fromEntries(samples));
      const selects = rows.map(([id, ...values]) => {
        const list = samples.map(([name, [type]], at) => {
          const value = values[at] ?? null;
          return `${value === null ? 'NULL' : LITERALS[type.kind]?.(value)} AS ${dialect.quote(name)}`;
        });
        return `SELECT ${id} AS id, ${list.join(', ')}`;
      });
      const query = selects.join(' UNION ALL ');
      const columns = await bench.database.describeQuery(await bench.session(), query);
      expectValues(columns, await bench.read(query, columns), rows);
    },
  },
];
