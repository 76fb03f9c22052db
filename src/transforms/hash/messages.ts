// A reader quotes the text that it stumbles on, and cannot tell whose it is. So under `--hash` a source's messages
// keep only the quoted names and what the user typed.

import type { Column } from '../../core/columns.js';
import { BulkhaulError, sourceError } from '../../core/errors.js';
import { stateOf } from '../../database/wire/server-errors.js';
import type { Options } from '../../spi/options.js';
import type { Source } from '../../spi/source.js';
import { wrapSource } from '../../spi/wrapped-source.js';

const QUOTED = /"((?:[^"\\]|\\.)*)"|(?<![\p{L}\d])'(.*?)'(?![\p{L}\d])/gu;

/** Such a message may show the row's value in any form. Classes 42 and 0A are mistakes in the statement itself. */
function failedOnRow(error: unknown): boolean {
  if (!(error instanceof BulkhaulError) || error.code !== 'statement_failed' || error.retryable) return false;
  return error.cause instanceof BulkhaulError ? failedOnRow(error.cause) : !/^(42|0A)/.test(stateOf(error.cause));
}

export function withoutValues(source: Source, options: Options): Source {
  const typed = JSON.stringify({ ...options, mode: undefined });
  const known = new Set(['', ',', '.', ...typed.split(/[^\p{L}\d_]+/u)]);
  const learn = (columns: Column[]) => {
    for (const { name } of columns) known.add(name);
  };
  const hide = (message: string) =>
    message.replace(QUOTED, (whole, double, single) => (known.has(double ?? single) ? whole : '(a value)'));
  const withheld = (error: unknown): never => {
    if (!failedOnRow(error)) return rethrow(error);
    throw sourceError(
      'statement_failed',
      'A statement failed while the rows were read, and its message may show a value that --hash hides',
      'To see it, run the copy into a scratch file without --hash',
    );
  };
  const hidden = <Thrown>(error: Thrown) =>
    error instanceof BulkhaulError ? new BulkhaulError(hide(error.problem), { ...error, cause: undefined }) : error;
  const rethrow = (error: unknown): never => {
    throw hidden(error);
  };
  const quietly = async <Result extends { warnings: string[] }>(work: Promise<Result>) => {
    const result = await work.catch(withheld);
    return { ...result, warnings: result.warnings.map(hide) };
  };
  const own: Parameters<typeof wrapSource>[1] = {
    async describe(...given) {
      const description = await source.describe(...given).catch(withheld);
      learn(description.columns);
      const { measure, lengths } = description;
      return {
        ...description,
        measure: (positions) => measure(positions).catch(withheld),
        ...(lengths && { lengths: (positions) => lengths(positions).catch(withheld) }),
      };
    },
    adapt: (columns, targets) =>
      quietly(source.adapt?.(columns, targets) ?? Promise.resolve({ columns, warnings: [] })),
    split: (...given) => quietly(source.split(...given)),
    async *read(plan, chunk, { signal, warn }) {
      learn(plan.columns);
      try {
        for await (const batch of source.read(plan, chunk, { signal, warn: (message) => warn?.(hide(message)) }))
          yield { ...batch, rejects: batch.rejects?.map((reject) => ({ ...reject, error: hidden(reject.error) })) };
      } catch (error) {
        withheld(error);
      }
    },
  };
  return wrapSource(source, own, (columns) => columns);
}
