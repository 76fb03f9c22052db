import { usageError } from '../core/errors.js';
import type { Mode } from '../spi/mode.js';
import { noEffect, type Parsed, under } from '../spi/option.js';
import { assignments } from '../spi/option-kinds.js';
import type { Options } from '../spi/options.js';
import type { Transform } from '../spi/transform.js';
import { parseConstants } from './constants.js';

const options = under('What to copy:', {
  unknownMember: assignments('keep a placeholder row with this value in a dimension; repeat it for each column', {
    idle: ({ mode }) => !(mode as Mode).inserts && `with --mode ${(mode as Mode).name}`,
  }),
});

type MemberOptions = Options & Parsed<typeof options>;

/** Gives a dimension the row that stands for a fact's unknown keys. The publish adds it where it is missing. */
export const unknownMember = {
  name: 'unknown-member',
  options,
  constants: ({ unknownMember = [] }: MemberOptions) => unknownMember,
  plan(write, { columns: from }, { unknownMember = [] }: MemberOptions) {
    if (!write.table) throw noEffect('--unknown-member', 'on a file target');
    const found = parseConstants(unknownMember, from, write.columns, '--unknown-member');
    // The row is known by the load's key, or else by the first column that is given.
    const key = write.key ?? [...found.keys()].slice(0, 1);
    const values = write.columns.map(
      ({ ifNull, constant }, position) => found.get(position) ?? ifNull ?? constant ?? null,
    );
    const missing = write.columns.find(({ nullable }, at) => values[at] === null && (!nullable || key.includes(at)));
    if (missing)
      throw usageError(
        `--unknown-member has no value for "${missing.name}", which needs one`,
        'Add one as COLUMN=VALUE',
      );
    return { ...write, placeholder: { values, key } };
  },
} satisfies Transform;
