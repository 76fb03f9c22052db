import { countOlder, matchByKey, updateChanged } from '../database/target/publish/keyed.js';
import type { TableMode } from '../database/target/publish/publication.js';
import { checkAllSeen } from '../database/target/publish/reach.js';
import { requireKey } from '../spi/mode.js';
import { pick } from '../spi/option.js';
import { sharedOptions } from '../spi/options.js';
import { NO_CHANGES } from '../spi/report.js';

/** Updates the rows whose key the target has, and leaves the other staged rows out. */
export const update = {
  name: 'update',
  options: pick(sharedOptions, 'key', 'cursor'),
  updates: true,
  check: (options) => requireKey('update', options),
  async publish(publish) {
    const keyed = await matchByKey(publish);
    await checkAllSeen(keyed, keyed.unmatched);
    const rowsSuperseded = await countOlder(keyed);
    return { ...NO_CHANGES, rowsUpdated: await updateChanged(keyed), rowsSuperseded };
  },
} as const satisfies TableMode;
