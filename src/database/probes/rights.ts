// For databases that have GRANT on schemas and tables, and HAS_TABLE_PRIVILEGE.

import { BulkhaulError, codeOf } from '../../core/errors.js';
import type { QualifiedName } from '../../spi/plan.js';
import { findTable } from '../catalogue.js';
import { quoteName, quoteSchema, quoteTable, quoteText, showTable } from '../sql/quoting.js';
import { LOG_TABLE } from '../target/ledger.js';
import { type Bench, scratchName } from './bench.js';
import { Contradicted, orError, type Probe, Skipped } from './probe.js';
import { targetOf, workPlace } from './scratch.js';

type SchemaPlace = Omit<QualifiedName, 'name'>;

/** For a server that does not deny a missing table for want of USAGE. */
type LacksUsage = (bench: Bench, schema: string) => Promise<boolean>;

const DENIED = 'permission_denied';
const NO_SUCH_SCHEMA = '3F000';
const lacksSchema = (error: unknown) => error instanceof BulkhaulError && codeOf(error.cause) === NO_SUCH_SCHEMA;

/** Reads no row and takes no lock that a writer would wait for. */
function mayRead(bench: Bench, table: QualifiedName): Promise<'yes' | 'schema denied' | 'denied' | 'absent'> {
  return bench.query(`SELECT 1 FROM ${quoteTable(table)} LIMIT 0`).then(
    () => 'yes',
    (error) => {
      if (codeOf(error) === DENIED) return /for schema/i.test(error.problem) ? 'schema denied' : 'denied';
      if (codeOf(error) === 'table_not_found' || lacksSchema(error)) return 'absent';
      throw error;
    },
  );
}

/** Where a table that does not exist is denied, it is for want of USAGE, in whatever language the server says so. */
async function mayUse(bench: Bench, table: QualifiedName): Promise<boolean> {
  if ((await mayRead(bench, { ...table, name: scratchName() })).endsWith('denied')) return false;
  return (await mayRead(bench, table)) !== 'schema denied';
}

async function grant(bench: Bench, rights: string[], on: string): Promise<string> {
  return `GRANT ${rights.join(', ')} ON ${on} TO ${quoteName(String(await bench.value('SELECT CURRENT_USER')))}`;
}

/** Trying is the only test that counts roles and inherited rights on every server. */
async function demandCreate(bench: Bench, place: SchemaPlace, lacksUsage?: LacksUsage): Promise<void> {
  const schema = `SCHEMA ${quoteSchema(place)}`;
  const fix = await grant(bench, ['USAGE', 'CREATE'], schema);
  const denial = new Contradicted(`The user lacks USAGE or CREATE on the schema ${place.schema}`, [fix]);
  // CREATE without USAGE would make a table that we could not drop.
  if (!(await mayUse(bench, { ...place, name: scratchName() }))) throw denial;
  if (await lacksUsage?.(bench, place.schema)) throw denial;
  const table = bench.reserve(place);
  await bench.define(`CREATE TABLE ${quoteTable(table)} (id INT)`).catch((error) => {
    if (codeOf(error) !== DENIED && !lacksSchema(error)) throw error;
    bench.forgetLast();
    if (codeOf(error) === DENIED) throw denial;
    const problem = `There is no schema ${place.schema}. A load would try to create it, which doctor does not`;
    throw new Contradicted(problem, [`CREATE ${schema}`, fix]);
  });
  if ((await mayRead(bench, table)) !== 'yes') throw denial;
}

/** The catalogue may hide a table on which the user has no right. */
async function exists(bench: Bench, table: QualifiedName): Promise<boolean> {
  if (await findTable(bench.database, await bench.session(), table, false)) return true;
  const deniesAll = (await mayRead(bench, { ...table, name: scratchName() })) !== 'absent';
  return !deniesAll && (await mayRead(bench, table)) !== 'absent';
}

async function demandRights(bench: Bench, table: QualifiedName, rights: string[]): Promise<void> {
  const missing: string[] = [];
  for (const right of rights) {
    const asking = bench.value(`SELECT HAS_TABLE_PRIVILEGE(${quoteText(quoteTable(table))}, '${right}')`);
    if ((await orError(asking, DENIED)) !== 't') missing.push(right);
  }
  const usage = (await mayUse(bench, table)) ? [] : [await grant(bench, ['USAGE'], `SCHEMA ${quoteSchema(table)}`)];
  const fix = [...usage, ...(missing.length > 0 ? [await grant(bench, missing, quoteTable(table))] : [])];
  const lacked = [...usage.map(() => 'USAGE'), ...missing].join(', ');
  if (fix.length > 0) throw new Contradicted(`The user lacks ${lacked} for ${showTable(table)}`, fix);
}

async function requireTarget(bench: Bench): Promise<QualifiedName> {
  const target = await targetOf(bench);
  if (!target) throw new Skipped('Name a table with --into');
  return target;
}

export const SCHEMA_RIGHTS = 'schema-rights';

export const rightsProbes = (lacksUsage?: LacksUsage): Probe<Bench>[] => [
  {
    id: SCHEMA_RIGHTS,
    title: 'The user may create tables in the work schema',
    consequence: 'This user can load nothing, unless --work-schema names another schema. Reading does not need it',
    async run(bench) {
      const place = await workPlace(bench);
      await demandCreate(bench, place, lacksUsage);
      return place.schema;
    },
  },
  {
    id: 'log-rights',
    title: 'The user may read and add to bulkhaul_log',
    consequence: 'Every load that stages in this schema fails',
    async run(bench) {
      const log = { ...(await workPlace(bench)), name: LOG_TABLE };
      if (await exists(bench, log)) return demandRights(bench, log, ['SELECT', 'INSERT']);
      throw new Skipped('The user sees no bulkhaul_log yet. The first load creates it');
    },
  },
  {
    id: 'table-rights',
    title: 'The user may load the table',
    consequence: 'Every load into it fails',
    async run(bench) {
      const target = await requireTarget(bench);
      if (await exists(bench, target)) return demandRights(bench, target, ['SELECT', 'INSERT']);
      await demandCreate(bench, target, lacksUsage);
      return `The first load will create ${showTable(target)}`;
    },
  },
  {
    id: 'change-rights',
    title: "The user may change the table's rows",
    consequence: 'Modes other than create and append may fail',
    optional: true,
    async run(bench) {
      const target = await requireTarget(bench);
      if (!(await exists(bench, target))) throw new Skipped(`The user sees no table ${showTable(target)}`);
      return demandRights(bench, target, ['UPDATE', 'DELETE']);
    },
  },
];
