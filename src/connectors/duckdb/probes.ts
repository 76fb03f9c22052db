import type { Bench } from '../../doctor/bench.js';
import { Contradicted, needing, type Probe } from '../../doctor/probe.js';
import { publishingProbes } from '../../doctor/publishing.js';
import { workPlace } from '../../doctor/scratch.js';
import { versionProbe } from '../../doctor/server.js';
import { valueProbes } from '../../doctor/values.js';
import { quoteName } from '../../statements/quoting.js';

export const probes: Probe<Bench>[] = [
  versionProbe("SELECT 'DuckDB ' || version()"),
  {
    id: 'schema',
    title: 'The work schema exists',
    consequence: 'A load would create it, but doctor has no place for its tables',
    async run(bench) {
      const { schema } = await workPlace(bench);
      if (await bench.database.hasSchema(await bench.session(), schema)) return schema;
      throw new Contradicted(`There is no schema ${schema}`, [`CREATE SCHEMA ${quoteName(schema)}`]);
    },
  },
  ...needing('schema', [...valueProbes, ...publishingProbes]),
];
