// A reader quotes the text that it stumbles on, and cannot tell whose it is. So under `--hash` a source's messages
// keep only the quoted names and what the user typed.

import type { Column } from '../../core/columns.js';
import { BulkhaulError } from '../../core/errors.js';
import type { Options } from '../../spi/options.js';
import type { Source } from '../../spi/source.js';
import { wrapSource } from '../../spi/wrapped-source.js';

const QUOTED = /"((?:[^"\\]|\\.)*)"|(?<![\p{L}\d])'(.*?)'(?![\p{L}\d])/gu;

export function withoutValues(source: Source, options: Options): Source {
  const typed = JSON.stringify({ ...options, mode: undefined });
  const known = new Set(['', ',', '.', ...typed.split(/[^\p{L}\d_]+/u)]);
  const learn = (columns: Column[]) => {
    for (const { name } of columns) known.add(name);
  };
  const hide = (message: string) =>
    message.replace(QUOTED, (whole, double, single) => (known.has(double ?? single) ? whole : '(a value)'));
  const hidden = <Thrown>(error: Thrown) =>
    error instanceof BulkhaulError ? new BulkhaulError(hide(error.problem), { ...error, cause: undefined }) : error;
  const rethrow = (error: unknown): never => {
    throw hidden(error);
  };
  const quietly = async <Result extends { warnings: string[] }>(work: Promise<Result>) => {
    const result = await work.catch(rethrow);
    return { ...result, warnings: result.warnings.map(hide) };
  };
  const own: Parameters<typeof wrapSource>[1] = {
    async describe(...given) {
      const description = await source.describe(...given).catch(rethrow);
      learn(description.columns);
      return { ...description, measure: (positions) => description.measure(positions).catch(rethrow) };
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
        rethrow(error);
      }
    },
  };
  return wrapSource(source, own, (columns) => columns);
}
