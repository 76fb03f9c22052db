import { usageError } from '../../core/errors.js';
import { type Parsed, under } from '../../spi/option.js';
import { listOption } from '../../spi/option-kinds.js';
import { type Options, seesRows } from '../../spi/options.js';
import type { Transform } from '../../spi/transform.js';
import { hashingSource, hashKey } from './hashing.js';
import { withoutValues } from './messages.js';

const options = under('Shaping:', {
  hash: listOption('<list>', 'replace the values of these columns with a hash, under the key in BULKHAUL_HASH_KEY', {
    idle: seesRows,
  }),
});

/** Replaces values as they leave the source, so that nothing after it has a clear one. */
export const hash = {
  name: 'hash',
  options,
  async source(opening, open) {
    const { hash: names = [], ...rest }: Options & Parsed<typeof options> = opening.options;
    const key = hashKey();
    return withoutValues(hashingSource(await open(opening.options), key, { ...rest, names }), opening.options);
  },
  plan(write, { columns, increment }) {
    const concealed = columns.flatMap(({ name, hashed }) => (hashed ? name : []));
    if (!increment?.column || !concealed.includes(increment.column)) return { ...write, concealed };
    throw usageError(
      `--hash cannot hide the cursor "${increment.column}", whose values are stored`,
      'Use another cursor',
    );
  },
} satisfies Transform;
