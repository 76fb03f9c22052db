// What a copy from Vertica to Vertica assumes of the script and the catalogue.

import { Contradicted, expectRefused, expectSame } from '../../../database/probes/probe.js';
import { fill } from '../../../database/probes/scratch.js';
import { quoteName, quoteTable } from '../../../database/sql/quoting.js';
import { finishingOf, projectionsOf } from '../../../database/target/form.js';
import { createTable } from '../../../database/target/staging/work-tables.js';
import { inherits } from '../catalogue.js';
import { formOf, readDefinition } from '../design/definition.js';
import { grantsOn } from '../design/grants.js';
import type { VerticaProbe } from './bench.js';
import { createKeyed, described } from './tables.js';

const COLUMNS = "id INT NOT NULL, word VARCHAR(10) NOT NULL DEFAULT 'x'";

export const designProbes: VerticaProbe[] = [
  {
    id: 'layout',
    title: "A new table takes another's key, partitions, projections, defaults, checks and comments",
    consequence: 'A copy from Vertica into a new Vertica table fails, or loses them: create the table first',
    async run(bench) {
      const constraints = 'PRIMARY KEY (id) ENABLED, CONSTRAINT positive CHECK (id > 0)';
      const source = await createKeyed(bench, `(${COLUMNS}, ${constraints}) PARTITION BY LENGTH(word)`);
      const projection = quoteTable({ ...source.table, name: `${source.table.name}_sorted` });
      await bench.define(`CREATE PROJECTION ${projection} (id, word ENCODING RLE)
        AS SELECT id, word FROM ${source.sql} ORDER BY word SEGMENTED BY HASH(id) ALL NODES`);
      await bench.define(`COMMENT ON TABLE ${source.sql} IS 'kept'`);
      const session = await bench.session();
      const original = await described(bench, source);
      const definition = await readDefinition(session, original);
      const { key, keyEnforced, projections, defaults, comments, left } = definition;
      expectSame('The key', [key, keyEnforced], [['id'], true]);
      expectSame('The sort order', projections[0]?.orderBy, ['word']);
      expectSame('The encoding', projections[0]?.columns[1]?.encoding, 'RLE');
      expectSame(
        'Defaults, checks and comments',
        [defaults.length, definition.constraints.length, comments.length],
        [1, 1, 1],
      );
      expectSame('Left behind', left, []);
      const form = formOf(definition, { columnFor: (name) => ({ name, changed: false }) });
      if (!form.clause) throw new Contradicted('The catalogue shows no partitioning');
      const staging = bench.reserve(source.table);
      const copy = { ...source, table: staging, sql: quoteTable(staging) };
      await bench.define(createTable(staging, original.columns, { form }));
      for (const sql of projectionsOf(staging, original.columns, form)) await bench.define(sql);
      await fill(bench, copy, [['1', 'a']]);
      await bench.define(`ALTER TABLE ${copy.sql} ${form.finishing}`);
      for (const { sql } of finishingOf(staging, form)) await bench.define(sql);
      const table = bench.reserve(source.table);
      await bench.define(`ALTER TABLE ${copy.sql} RENAME TO ${quoteName(table.name)}`);
      expectSame(
        "The new table's definition",
        await readDefinition(session, await described(bench, { table })),
        definition,
      );
      await expectRefused('A repeated key', session.execute(`INSERT INTO ${quoteTable(table)} VALUES (1, 'b')`));
    },
  },
  {
    id: 'table-grants',
    title: "The catalogue gives a table's grants, and whether it takes its schema's",
    consequence: '--publish rename and --with grants lose rights, and with --work-schema a new table is written twice',
    optional: true,
    async run(bench) {
      const { sql, table } = await createKeyed(bench, `(${COLUMNS}) EXCLUDE SCHEMA PRIVILEGES`);
      const session = await bench.session();
      await bench.define(`GRANT SELECT ON ${sql} TO PUBLIC`);
      const grants = await grantsOn(session, await described(bench, { table }), 'TABLE');
      expectSame(
        'The grants',
        grants.map(({ on }) => on('t')),
        ['GRANT SELECT ON t TO PUBLIC'],
      );
      expectSame('Whether it inherits', await inherits(session, table), false);
      await bench.define(`ALTER TABLE ${sql} INCLUDE SCHEMA PRIVILEGES`);
      expectSame('Whether it inherits once told to', await inherits(session, table), true);
    },
  },
];
