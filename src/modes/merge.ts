import { updateChanged } from '../database/target/publish/keyed.js';
import { mergeRows } from '../database/target/publish/merging.js';
import type { TableMode } from '../database/target/publish/publication.js';
import { requireKey, softly } from '../spi/mode.js';
import { pick } from '../spi/option.js';
import { sharedOptions } from '../spi/options.js';

/** Updates the rows whose key the target has, where they differ, and inserts the others. */
export const merge = {
  name: 'merge',
  options: pick(sharedOptions, 'key', 'cursor', 'changes', 'deleteMissing', 'softDelete'),
  inserts: true,
  updates: true,
  shortcut: 'merge',
  lifespan: softly,
  check: (options) => requireKey('merge', options),
  publish: (publish) => mergeRows(publish, async (keyed) => ({ rowsUpdated: await updateChanged(keyed), closed: 0 })),
} as const satisfies TableMode;
