import { usageError } from '../core/errors.js';
import { replaceCovered } from '../database/target/publish/changes.js';
import type { TableMode } from '../database/target/publish/publication.js';

/** Puts the source's rows in place of all of the target's. */
export const replace = {
  name: 'replace',
  inserts: true,
  replaces: 'all',
  whole: true,
  shortcut: 'storage',
  checkTable: async ({ database, session, table }) => database.checkReplace?.(session, table),
  publish: replaceCovered,
} as const satisfies TableMode;

/** Puts them in place of the target's rows that meet `--where`, or that have one of the values that were read. */
export const replaceSlice = {
  ...replace,
  name: 'replace-slice',
  replaces: 'slice',
  whole: false,
  check({ where, split }) {
    if (!where && split !== 'values')
      throw usageError('--mode replace-slice needs a slice', 'Give --where, or --split values');
  },
} as const satisfies TableMode;
