import { reconcile } from '../../../src/core/guards.js';
import { nameList } from '../../../src/database/sql/quoting.js';
import { matchByKey } from '../../../src/database/target/publish/keyed.js';
import { countOf, insertRows, type TableMode } from '../../../src/database/target/publish/publication.js';
import { requireKey } from '../../../src/spi/mode.js';
import { pick } from '../../../src/spi/option.js';
import { sharedOptions } from '../../../src/spi/options.js';
import { NO_CHANGES } from '../../../src/spi/report.js';

export const insertNew = {
  name: 'insert-new',
  options: pick(sharedOptions, 'key'),
  inserts: true,
  check: (given) => requireKey('insert-new', given),
  async publish(publish) {
    const { unmatched } = await matchByKey(publish);
    const expected = await countOf(publish.session, unmatched);
    const rowsInserted = await insertRows(publish, `SELECT ${nameList(publish.columns)} FROM ${unmatched}`);
    reconcile(expected, rowsInserted, 'The table took');
    return { ...NO_CHANGES, rowsInserted };
  },
} satisfies TableMode;
