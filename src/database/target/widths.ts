// Where a string costs its declared width, columns are as wide as their values need, and grow with them.

import { unquote } from '../../core/column-names.js';
import { type Column, findNamed, mostBytes } from '../../core/columns.js';
import { isServerSide, type Options } from '../../spi/options.js';
import type { Incoming } from '../../spi/target.js';
import type { TargetDialect } from '../sql/dialect.js';
import type { Table } from '../table.js';
import { lengthsOf, type Matched, mayGrow } from './columns.js';
import type { Resized } from './staging/work-tables.js';

/** A key of more bytes than this is worth a pass over the source, to keep its joins small. */
export const WIDE_KEY = 1024;

/** The table, with those of its columns that the log shows we sized marked as able to grow. */
export function withRoom(table: Table, sized: string[], dialect: TargetDialect): Table {
  const columns = table.columns.map((column) => (sized.includes(column.name) ? mayGrow(column, dialect) : column));
  return { ...table, columns };
}

interface Sizing {
  description: Incoming;
  existing: Table | undefined;
  dialect: TargetDialect;
  options: Options;
  /** Positions among the source's columns. */
  key: number[] | undefined;
}

/** The longest value that the load itself puts into the column, or has been seen to. */
function leastFor({ description }: Sizing, from: Column, to: Column): number {
  const names = [to, { name: from.sourceName ?? from.name }];
  const given = (description.constants ?? []).filter(([name]) =>
    names.some((each) => findNamed([each], unquote(name))),
  );
  const seen = new Map(Object.entries(description.lesson?.lengths ?? {})).get(to.name) ?? 0;
  return Math.max(seen, ...given.map(([, text]) => Buffer.byteLength(text ?? '')));
}

/** Equal types spare a server that moves the rows a check of each, and a cursor hides some keys from the measuring. */
function mayNarrow({ description: { offer, increment }, options }: Sizing): boolean {
  const local = offer?.kind === 'rows' && offer.local && !!options.sql;
  return !isServerSide(options) && !local && !(increment && options.deleteMissing);
}

/**
 * Gives the columns as staging is to have them. An existing table's values are expected to fit, and are measured
 * only once one has not, or where they cannot be read again.
 */
export async function fitWidths(
  sizing: Sizing,
  { taken, columns, added }: Matched,
): Promise<{ columns: Column[]; resized: Resized[] }> {
  const { description, existing, dialect, options, key = [] } = sizing;
  if (!dialect.widths) return { columns, resized: [] };
  const pairs = columns.map((to, at) => {
    const position = taken[at] as number;
    const from = description.columns[position] as Column;
    const old = !!existing && !added.includes(at);
    const measurable = ['text', 'binary'].includes(from.type.kind) || dialect.needsExtent(from.type);
    const wide = !!dialect.widths?.limit(to.type) && mostBytes(to.type) > WIDE_KEY;
    const narrows = old && measurable && wide && key.includes(position) && mayNarrow(sizing);
    const doubted = !!to.growsTo && !!(description.lesson?.lengths || description.piped);
    return { position, from, to, old, narrows, measured: narrows || (old && measurable && doubted) };
  });
  const measured = pairs.filter((each) => each.measured).map(({ position }) => position);
  const lengths = await lengthsOf(description, measured);
  const resized: Resized[] = [];
  const fitted = pairs.map(({ position, from, to, old, narrows }) => {
    const had = mostBytes(to.type);
    const growsTo = to.growsTo ?? had;
    const found = lengths[measured.indexOf(position)] ?? 0;
    const inHex = to.type.kind === 'binary' && from.type.kind !== 'binary';
    const bytes = Math.min(Math.max(inHex ? Math.ceil(found / 2) : found, leastFor(sizing, from, to)), growsTo);
    const widens = !!to.growsTo && bytes > had;
    if (!widens && !narrows) return to;
    const declared = dialect.declare({ kind: to.type.kind === 'binary' ? 'binary' : 'text' }, { bytes });
    const type = dialect.parseType(declared);
    if (!widens && mostBytes(type) >= had) return to;
    // Keys that are only deleted need room in staging alone.
    const altered = old && widens && !options.mode.keysAlone;
    if (old) resized.push({ name: to.name, declared: String(to.declared), altered });
    return { ...to, declared, type, growsTo };
  });
  return { columns: fitted, resized };
}
