import { BulkhaulError } from '../../../core/errors.js';
import { findTable } from '../../../database/catalogue.js';
import { Contradicted, expectSame, orError, Skipped } from '../../../database/probes/probe.js';
import { createScratch, workPlace } from '../../../database/probes/scratch.js';
import { namespaceOf, quoteTable, quoteText } from '../../../database/sql/quoting.js';
import { denied, inNamespace, searchPath } from '../names.js';
import { PAIR, type VerticaProbe } from './bench.js';
import { described } from './tables.js';

const searchPathProbe: VerticaProbe = {
  id: 'search-path',
  title: 'The search path can be read',
  consequence: 'A name without a schema may be taken for another table: write each with its schema',
  async run(bench) {
    const { path, current } = await searchPath(await bench.session());
    if (!path.some((schema) => schema.toLowerCase() === current.toLowerCase()))
      throw new Contradicted(`It lacks the current schema, ${current}`);
    return path.join(', ');
  },
};

const deniedSchemaProbe: VerticaProbe = {
  id: 'denied-schema',
  title: 'The refusal of a schema on the search path can be told from that of a table',
  consequence: 'A name without a schema may be taken for a table that SQL would skip: write each with its schema',
  optional: true,
  async run(bench) {
    const session = await bench.session();
    for (const schema of (await searchPath(session)).path) {
      const name = await bench.value(
        `SELECT MIN(table_name) FROM v_catalog.tables WHERE LOWER(table_schema) = LOWER(${quoteText(schema)})`,
      );
      if (!name) continue;
      const table = await inNamespace(session, { schema, name });
      const denial = await denied(session, table);
      if (denial === 'schema') return;
      const granted = `SELECT HAS_TABLE_PRIVILEGE(${quoteText(quoteTable(table))}, 'SELECT')`;
      if (denial && (await orError(bench.value(granted), 'permission_denied')) !== 'f')
        throw new Contradicted('The server refuses a schema in words that bulkhaul does not recognise');
    }
    throw new Skipped('The search path has no schema that the user may not use but whose tables they can list');
  },
};

export const pathProbes = [searchPathProbe, deniedSchemaProbe];

export const nameProbes: VerticaProbe[] = [
  {
    id: 'namespaces',
    title: "The catalogue puts a namespace before its schemas' names",
    consequence: 'Tables outside the default namespace are not found, or are taken for their namesakes within it',
    async run(bench) {
      const place = await workPlace(bench);
      const namespace = namespaceOf(place);
      if (namespace === undefined) throw new Skipped('The work schema is in no namespace of its own');
      const [{ database }, session, { table }] = [bench, await bench.session(), await createScratch(bench, PAIR)];
      const namesake = { schema: place.schema.slice(namespace.length + 1), name: table.name };
      expectSame('Its schema is listed', await database.hasSchema(session, place.schema), true);
      expectSame('The tables listed', await database.tablesLike(session, place.schema, table.name), [table.name]);
      expectSame('Its columns', (await described(bench, { table })).columns.length, 2);
      expectSame('Found in the default namespace', !!(await findTable(database, session, namesake, false)), false);
    },
  },
  {
    id: 'temporary-tables',
    title: 'The catalogue tells a temporary table from others',
    consequence: 'A load into one reports success, and its rows are gone',
    optional: true,
    async run(bench) {
      const table = bench.reserve(await workPlace(bench));
      await bench.define(`CREATE GLOBAL TEMPORARY TABLE ${quoteTable(table)} (id INT) ON COMMIT PRESERVE ROWS`);
      const kind = await bench.database.keepsNoRows?.(await bench.session(), await described(bench, { table }));
      expectSame('It is known as one', /temporary/.test(kind ?? ''), true);
    },
  },
  {
    id: 'external-tables',
    title: 'The catalogue tells an external table from others',
    consequence:
      "A load into one fails late, in the server's words, and the chunks of a read from one do not share a snapshot",
    optional: true,
    async run(bench) {
      const table = bench.reserve(await workPlace(bench));
      // Only a query would read its files, and there are none.
      const files = quoteText(`/tmp/${table.name}/*.csv`);
      const making = bench.define(`CREATE EXTERNAL TABLE ${quoteTable(table)} (id INT) AS COPY FROM ${files}`);
      if ((await orError(making, 'permission_denied', 'statement_failed')) instanceof BulkhaulError)
        throw new Skipped('The user may not create one');
      const kind = await bench.database.keepsNoRows?.(await bench.session(), await described(bench, { table }));
      expectSame('It is known as one', /external/.test(kind ?? ''), true);
    },
  },
];
