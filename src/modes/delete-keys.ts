import { staged } from '../database/sql/keyed.js';
import { checkRemaining } from '../database/target/publish/changes.js';
import { matchByKey } from '../database/target/publish/keyed.js';
import type { TableMode } from '../database/target/publish/publication.js';
import { checkAllSeen, removeRowsWhere } from '../database/target/publish/reach.js';
import { requireKey, softly } from '../spi/mode.js';
import { pick } from '../spi/option.js';
import { sharedOptions } from '../spi/options.js';
import { NO_CHANGES } from '../spi/report.js';

/** Deletes the rows whose key the source has. */
export const deleteKeys = {
  name: 'delete-keys',
  options: pick(sharedOptions, 'key', 'cursor', 'softDelete'),
  keysAlone: true,
  lifespan: softly,
  check: (options) => requireKey('delete-keys', options),
  async publish(publish) {
    const { match, ties, unmatched } = await matchByKey(publish);
    await checkAllSeen(publish, unmatched);
    const rowsDeleted = await removeRowsWhere(publish, match.among(staged(publish.rows)), ties);
    await checkRemaining(publish, rowsDeleted);
    return { ...NO_CHANGES, rowsDeleted };
  },
} as const satisfies TableMode;
