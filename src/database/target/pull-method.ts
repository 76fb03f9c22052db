// Whether a server can move the rows by itself, and still change no value.
import type { Column, ColumnType } from '../../core/columns.js';
import { targetError, usageError } from '../../core/errors.js';
import { isServerSide, type Options } from '../../spi/options.js';
import type { Incoming } from '../../spi/target.js';
import { mapping } from '../../values/mapping.js';
import type { Method, TargetDatabase } from '../database.js';

const isExact = ({ kind }: ColumnType) => kind === 'integer' || kind === 'decimal';

/** Whether the server's cast gives the value that we would, or else a change that casting back shows. */
function castsAlike(source: Column, target: Column): boolean {
  const [from, to] = [source.type, target.type];
  if (source.declared === target.declared) return true;
  // Such a type has casts of its own, or none.
  if (source.custom) return false;
  if (isExact(from) && isExact(to)) return true;
  if (from.kind === 'integer' && to.kind === 'float') return true;
  if ([from.kind, to.kind].toSorted().join() === 'date,timestamp') return true;
  if (from.kind === 'text' && to.kind === 'text') return !from.padded === !to.padded;
  if (from.kind === 'binary' && to.kind === 'binary') return !to.padded;
  return from.kind === to.kind && !['float', 'json', 'other'].includes(from.kind);
}

/** Whether some value of the source's column may not fit. */
export function mayChange(source: Column, target: Column): boolean {
  return source.declared !== target.declared && !!mapping(source, target);
}

function unlikeCast(from: Column[], to: Column[]): string | undefined {
  const at = from.findIndex((column, position) => !castsAlike(column, to[position] as Column));
  if (at < 0) return undefined;
  return `the server's cast of "${to[at]?.name}" from ${from[at]?.declared} to ${to[at]?.declared} could change values`;
}

const WITHIN: Method = {
  method: 'server',
  pull: 'local',
  reason: 'source and target are one database, so INSERT ... SELECT moves the rows within it',
  oneStream: 'the server moves the rows by itself',
  warnings: [],
};

/** Gives the method, or else why rows that could have stayed in their database do not, if they could. */
export function choosePull(
  database: TargetDatabase,
  { offer, lesson, seenBy }: Incoming,
  columns: { from: Column[]; to: Column[] },
  options: Options,
): Method | string | undefined {
  const local = offer?.kind === 'rows' && offer.local;
  if (!isServerSide(options)) {
    if (!local || !options.sql || options.method !== 'auto') return undefined;
    if (seenBy) return `${seenBy} must see each row`;
    if (lesson?.shared) return `they must be read in a shared snapshot, and ${lesson.unpinnable}`;
    return unlikeCast(columns.from, columns.to) ?? WITHIN;
  }
  const method = (offer && database.remote?.choose(offer, options)) ?? (local ? WITHIN : undefined);
  if (!method)
    throw usageError(
      `--method ${options.method} needs a target that fetches rows by itself, or one address as both source and target`,
      'Leave --method out',
    );
  const unlike = unlikeCast(columns.from, columns.to);
  if (!unlike) return method;
  throw targetError(
    'column_refused',
    `Under --method ${options.method}, ${unlike}`,
    'Cast it in --sql, or leave --method out',
  );
}
