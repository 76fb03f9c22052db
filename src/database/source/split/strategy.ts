// Which kind of split to try, on which key, and into how many chunks. Nothing here asks the source anything.

import { type Column, findNamed } from '../../../core/columns.js';
import { usageError } from '../../../core/errors.js';
import { formatBytes, plural } from '../../../core/units.js';
import type { Demand, Volume } from '../../../spi/plan.js';
import type { TableOptions } from '../../options.js';
import { mayRead } from '../../sql/mentions.js';
import type { Selection } from '../../sql/selection.js';
import { hasClause, unstableWord } from '../../sql/user-sql.js';
import { columnKey, isRangeable, onlyKey, type SplitKey, type Storage } from './survey.js';
import { checkValueKey } from './values.js';

const SMALL = { rows: 100_000, bytes: 16e6 };
/** Few enough loads for the target, and little enough to redo. */
const CHUNK_BYTES = 256e6;
const MAX_AUTO_CHUNKS = 256;

export interface Strategy {
  kind: 'hash' | 'range' | 'values';
  keys: SplitKey[];
  reason: string;
}

export interface Situation {
  selection: Selection;
  /** Of the table behind the selection, if it is a plain table or a plain query over one. */
  storage: Storage | undefined;
  /** Those of `--split-by`. */
  keys: SplitKey[] | undefined;
  volume: Volume;
  demand: Demand;
  options: TableOptions;
}

/** Whether the user asked for chunks, so that we give them even where we would not choose them. */
export function isAsked({ split, splitBy, chunks }: TableOptions): boolean {
  return split !== 'auto' || !!splitBy || !!chunks;
}

export function unstableIn({ query, where, dialect }: Selection): string | undefined {
  return unstableWord(`${query ?? ''}\n${where ?? ''}`, dialect)?.toUpperCase();
}

const isSmall = ({ rows = Infinity, bytes = Infinity }: Volume) => rows < SMALL.rows && bytes < SMALL.bytes;

/** Whether one statement reads it all, which takes no knowledge of its keys or of the servers. */
export const staysWhole = (volume: Volume, options: TableOptions) =>
  isSmall(volume) && !isAsked(options) && !options.deleteMissing;

function whyNotUnasked({ selection, storage, volume, demand }: Situation): string | undefined {
  const word = unstableIn(selection);
  if (word) return `with ${word}, two executions could give different rows`;
  if (isSmall(volume)) return `${plural(Number(volume.rows), 'row')} of ${formatBytes(Number(volume.bytes))} is small`;
  if (demand.ordered) return 'a single output file cannot be written in parallel';
  if (!storage) return 'a view, or a query that does more than pick from a table, would run in full for each chunk';
  return demand.oneStream ?? storage.unpinnable;
}

/** Any columns spread rows well enough, if there are several and they are cheap to hash. */
function hashColumns({ columns }: Selection, storage: Storage): Column[] {
  const key = (storage.hashKey ?? storage.pruning.slice(0, 1)).flatMap((name) => findNamed(columns, name) ?? []);
  const cheap = columns.filter(
    ({ type }) => type.kind !== 'unsupported' && !('maxBytes' in type && Number(type.maxBytes) > 65_000),
  );
  return key.length > 0 ? key : cheap.slice(0, 8);
}

function ownStrategies({ selection, storage, demand, options }: Situation): Strategy[] {
  // A computed column, such as a sum of floats, may differ between executions. Only the user knows which do not.
  if (!storage)
    throw usageError(
      'A split key cannot be chosen automatically for a view, or a query that does more than pick from a table',
      'Name one with --split-by',
    );
  const keyOf = (column: Column) => columnKey(column, selection);
  const shown = selection.columns.filter(({ name }) => !demand.concealed?.includes(name));
  const ranges = storage.pruning
    .flatMap((name) => findNamed(shown, name) ?? [])
    .filter((column) => isRangeable(column) && column.type.kind !== 'float')
    .map(
      (column): Strategy => ({
        kind: 'range',
        keys: [keyOf(column)],
        reason: `ranges of ${column.name} read only their own rows`,
      }),
    );
  const { partitionKey } = storage;
  const isShown = !demand.concealed?.some((name) => mayRead(partitionKey?.sql ?? '', name, selection.dialect));
  if (partitionKey && !selection.query) {
    const kind =
      isRangeable(partitionKey.column) && partitionKey.column.type.kind !== 'float' && isShown ? 'range' : 'hash';
    const strategy: Strategy = { kind, keys: [partitionKey], reason: 'each partition is read by one chunk' };
    if (kind === 'range' || options.split === 'auto') ranges.unshift(strategy);
  }
  if (storage.position && !selection.query && options.snapshot !== 'none') {
    const byPosition: Strategy = {
      kind: 'range',
      keys: [keyOf(storage.position)],
      reason: 'no key splits the table better than the physical position of its rows',
    };
    ranges.splice(
      storage.positionIsCheapest && !selection.where && !selection.filter ? 0 : ranges.length,
      0,
      byPosition,
    );
  }
  const keys = hashColumns(selection, storage).map(keyOf);
  if (options.split === 'hash') return [{ kind: 'hash', keys, reason: '--split hash was given' }];
  if (options.split === 'range') {
    const any = shown.find(isRangeable);
    if (ranges.length > 0) return ranges;
    if (any) return [{ kind: 'range', keys: [keyOf(any)], reason: '--split range was given' }];
    throw usageError(
      'No column is a number, date or timestamp',
      'Give an expression with --split-by, or use --split hash',
    );
  }
  const hash: Strategy = {
    kind: 'hash',
    keys,
    reason: 'no key gives even ranges that read only their own rows, so each chunk scans the table',
  };
  return storage.hashKey || isAsked(options) ? [...ranges, hash] : ranges;
}

function keyedStrategy(keys: SplitKey[], { storage, selection, demand, options: { split } }: Situation): Strategy {
  const given = `--split ${split} was given`;
  const concealed = demand.concealed?.find((name) => keys.some(({ sql }) => mayRead(sql, name, selection.dialect)));
  if (concealed && (split === 'range' || split === 'values'))
    throw usageError(`Under --split ${split}, the plan would show values of "${concealed}"`, 'Use --split hash');
  if (split === 'values') {
    const key = onlyKey(keys, split);
    checkValueKey(key.column, key.shown);
    return { kind: split, keys, reason: given };
  }
  if (split === 'range' && !isRangeable(onlyKey(keys, split).column))
    throw usageError(`${keys[0]?.shown} is not a number, date or timestamp`, 'Use --split hash or --split values');
  if (split === 'range' || split === 'hash') return { kind: split, keys, reason: given };
  const [key] = keys;
  const prunes =
    key && !concealed && keys.length === 1 && isRangeable(key.column) && storage?.pruning.includes(key.shown);
  if (prunes) return { kind: 'range', keys, reason: `ranges of ${key.shown} read only their own rows` };
  return { kind: 'hash', keys, reason: 'ranges of the given key would not read less' };
}

/** The strategies to try, best first, or the reason for having one chunk. */
export function chooseStrategies(situation: Situation): Strategy[] | string {
  const { selection, keys, demand, options } = situation;
  if (options.split === 'none') return '--split none was given';
  if (demand.ordered && selection.query && hasClause(selection.query, 'order', selection.dialect))
    return "chunks would break the query's order";
  if (keys) return [keyedStrategy(keys, situation)];
  const reason = isAsked(options) ? undefined : whyNotUnasked(situation);
  if (reason) return reason;
  const strategies = ownStrategies(situation);
  return strategies.length > 0
    ? strategies
    : 'no number, date or timestamp has an index that would let a chunk read only its own rows';
}

export function chunkCount(
  { kind }: Strategy,
  { selection, volume, demand, options }: Situation,
  parallel: number,
): number {
  if (options.chunks) return options.chunks;
  // A second round lets a stream that finishes early take on more.
  const rounds = Math.max(Math.ceil((volume.bytes ?? 0) / CHUNK_BYTES / parallel), 2);
  const isOneRound = kind === 'hash' || selection.dialect.chunksStartTogether;
  const count = isOneRound ? parallel : Math.max(Math.min(rounds * parallel, MAX_AUTO_CHUNKS), parallel);
  return Math.min(count, demand.mostChunks ?? count);
}
