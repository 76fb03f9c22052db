import { findNamed } from '../core/columns.js';
import { derivations } from '../database/sql/derived.js';
import { mayRead } from '../database/sql/mentions.js';
import { noEffect, pick } from '../spi/option.js';
import { isServerSide, type Options, sharedOptions } from '../spi/options.js';
import { isFiles } from '../spi/registry.js';
import type { Source } from '../spi/source.js';
import type { Transform } from '../spi/transform.js';
import { givenTypes } from '../values/given-types.js';

type Deriving = (source: Source, options: Options, signal: AbortSignal) => Source;

/** What the source itself is to be opened with. `--type` is for an expression's result, and for its input only if it is text. */
function underneath(options: Options): Options {
  const expressions = derivations(options);
  const [names, sql] = [[...expressions.keys()].map((name) => ({ name })), [...expressions.values()].join(', ')];
  const own = givenTypes(options).filter(
    ({ name, type }) => !findNamed(names, name) || (type.kind === 'text' && mayRead(sql, name)),
  );
  return {
    ...options,
    // A program's rows have no other list of their columns.
    columns: 'rows' in options ? options.columns : undefined,
    excludeColumns: undefined,
    type: own.length > 0 ? own.map(({ pair }) => pair) : undefined,
  };
}

/** A database computes the columns as it reads its rows. For any other source, `load` gives what does. */
export const deriveWith = (load: () => Promise<Deriving>) =>
  ({
    name: 'derive',
    options: pick(sharedOptions, 'derive'),
    inServer: true,
    async source({ address, options, raw, signal }, open) {
      if (!isFiles(address) && !raw) return open(options);
      if (isServerSide(options)) throw noEffect('--derive', 'on files that the server reads', 'Leave --method out');
      const deriving = await load();
      return deriving(await open(underneath(options)), options, signal);
    },
  }) satisfies Transform;
