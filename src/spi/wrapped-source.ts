import type { Column } from '../core/columns.js';
import type { Source } from './source.js';

type Own = Pick<Source, 'describe' | 'read'> & Pick<Partial<Source>, 'adapt' | 'split'>;

/**
 * A source that hands on another's rows changed, so that they must pass through us. `innerColumns` says what the
 * other reads for these.
 */
export function wrapSource(inner: Source, own: Own, innerColumns: (columns: Column[]) => Column[]): Source {
  const inward = <Of extends { columns: Column[] }>(given: Of) => ({ ...given, columns: innerColumns(given.columns) });
  const { position, join } = inner;
  return {
    ...(position && { position: position.bind(inner) }),
    ...(join && { join: (plan, chunk) => join.call(inner, inward(plan), chunk) }),
    share: (seat) => inner.share?.(seat),
    locale: () => inner.locale?.(),
    split: (description, demand) => inner.split(inward(description), demand),
    resume: async (plan) => inner.resume?.(inward(plan)),
    confirm: async (plan, rowsRead) => inner.confirm?.(inward(plan), rowsRead),
    close: () => inner.close(),
    ...own,
  };
}

/** Asks only about the positions that `inner` maps to one, and takes `otherwise` for the rest. */
export function askAbout<T>(
  ask: (positions: number[]) => Promise<T[]>,
  inner: (position: number) => number | undefined,
  otherwise: (positions: number[]) => Promise<T[]> | T[],
): (positions: number[]) => Promise<T[]> {
  return async (positions) => {
    const known = positions.flatMap((position) => inner(position) ?? []);
    const found = known.length > 0 ? [...(await ask(known))] : [];
    const others = [...(await otherwise(positions.filter((position) => inner(position) === undefined)))];
    return positions.map((position) => (inner(position) === undefined ? others : found).shift() as T);
  };
}
