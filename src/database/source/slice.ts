// The slice of `replace-slice` or `--delete-missing` is written for the source, and must select the same rows in the target.

import type { Column } from '../../core/columns.js';
import { sourceError, usageError } from '../../core/errors.js';
import { showRow } from '../../core/guards.js';
import type { Options } from '../../spi/options.js';
import type { Slice, SqlPart } from '../../spi/source.js';
import { type Database, type SourceDatabase, withSession } from '../database.js';
import type { TargetDialect } from '../sql/dialect.js';
import { type Selection, select } from '../sql/selection.js';
import { atColumns, unstableWord } from '../sql/user-sql.js';
import type { Resolved } from './resolve.js';
import { isAmong } from './split/values.js';

const holdsText = ({ type, declared = '' }: Column) => type.kind === 'text' || /\bcitext$/.test(declared);

/** The condition with § for each text column, and nothing in its strings. */
function outlineOf(parts: SqlPart[], columns: Column[]): string {
  const isText = (name: string) => columns.some((column) => column.name === name && holdsText(column));
  return parts
    .map((part) => (typeof part !== 'string' ? (isText(part.column) ? '§' : 'c') : part.replace(/'.*'/s, "''")))
    .join('');
}

/** Under a negation, a source that holds more spellings equal reads fewer rows. */
function negatesText(where: SqlPart[], columns: Column[]): boolean {
  const unfolded = outlineOf(where, columns).replace(/\b(lower|upper) ?\( ?§ ?\)|§ is (not )?null/gi, 'c');
  return unfolded.includes('§') && /<>|!|(?<!\bis )\bnot\b|\b(distinct|false|xor|case|if|nullif)\b/i.test(unfolded);
}

function localeOf({ where = [], values }: Slice, columns: Column[], name: string | undefined): Slice['locale'] {
  if (name === undefined || !outlineOf([...where, ...(values?.key ?? [])], columns).includes('§')) return undefined;
  return { name, negated: negatesText(where, columns) };
}

/** Only rows read outside the target's slice can be noticed later. A slice that is wider there must be ruled out now. */
function whatDiffers(parts: SqlPart[], columns: Column[]): string | undefined {
  const outline = outlineOf(parts, columns).replaceAll('<>', '=');
  if (outline.includes('/')) return 'Division';
  return /§[\s)]*([<>]|(not\s+)?between)|[<>]=?\s*§/i.test(outline) ? 'The order of text' : undefined;
}

/** Undefined where the load deletes nothing, or may delete any row. */
export function sliceOf(resolved: Resolved, { mode, deleteMissing }: Options, locale?: string): Slice | undefined {
  const { selection, keys, values } = resolved;
  const { where, columns, dialect } = selection;
  if (mode.replaces !== 'slice' && !(deleteMissing && (where || values))) return undefined;
  const orQuery = deleteMissing
    ? '. If the target is to hold these rows and no others, move the condition into --sql'
    : '';
  const word = where && (unstableWord(where, dialect) ?? /\bselect\b/i.exec(where)?.[0]);
  if (word)
    throw usageError(
      `With ${word.toUpperCase()}, --where could select another slice in the target than in the source`,
      `Write the values out, or give them with --values-sql${orQuery}`,
    );
  const parts = where ? atColumns(where, columns, dialect) : undefined;
  const doubt = parts && whatDiffers(parts, columns);
  if (doubt)
    throw usageError(
      `${doubt} differs between databases, so --where could delete more than it read`,
      `Use =, IN, or ranges of numbers or dates${orQuery}`,
    );
  const key = keys?.[0];
  const slice = {
    where: parts,
    values: values && key && { ...values, key: atColumns(key.sql, columns, dialect) },
  };
  return { ...slice, locale: localeOf(slice, columns, locale) };
}

/** A source that holds "eu" and "EU" equal reads neither for `region <> 'eu'`, and a target would delete the second. */
export async function checkUnreadSpellings(
  database: SourceDatabase,
  selection: Selection,
  { where: parts = [] }: Slice,
  signal: AbortSignal,
): Promise<void> {
  const { where, columns, dialect } = selection;
  const { spelling } = database;
  if (!spelling || !negatesText(parts, columns)) return;
  const texts = new Set<string>();
  const exactly = parts.map((part, at) => {
    if (typeof part === 'string') return part;
    const name = dialect.quote(part.column);
    const folded = /\b(lower|upper) ?\( ?$/i.test(outlineOf(parts.slice(0, at), columns));
    if (folded || outlineOf([part], columns) !== '§') return name;
    texts.add(name);
    return spelling(name);
  });
  const unread = `CASE WHEN ${where} THEN 0 WHEN ${exactly.join('')} THEN 1 ELSE 0 END = 1`;
  const sql = `${select({ ...selection, where: unread, filter: undefined }, [...texts].join(', '))} LIMIT 1`;
  const [values] = await withSession(database, signal, (session) => session.query(sql));
  if (!values) return;
  const row = showRow(
    [...texts].map((name) => ({ name })),
    values,
  );
  throw sourceError(
    'slice_mismatch',
    `The source's collation keeps its row with ${row} out of --where, and the target would delete that row`,
    'Name that spelling in the condition too',
  );
}

/** The locale under which the target is to select the slice. */
export function sliceLocale({ locale }: Slice, { locales, dialect }: Database): string | undefined {
  if (locales) return locale?.name;
  if (!locale?.negated) return undefined;
  throw usageError(
    `The source compares text under the locale ${locale.name} and ${dialect.name} does not, so --where could delete more than it read`,
    'Use = or IN, or compare LOWER(column)',
  );
}

/** `columnOf` gives the target's column for one that the slice names, if it is copied. */
export function sliceCondition(
  { where, values }: Slice,
  dialect: TargetDialect,
  columnOf: (name: string) => Column | undefined,
): string {
  function render(part: SqlPart): string {
    if (typeof part === 'string') return part;
    const column = columnOf(part.column);
    if (column) return dialect.quote(column.name);
    throw usageError(
      `The slice depends on column "${part.column}", which is not copied as it is`,
      'Copy it unchanged. If the target is to hold these rows and no others, move the condition into --sql',
    );
  }
  const conditions = where ? [where.map(render).join('')] : [];
  if (values) {
    const column = { ...values.column, declared: dialect.declare(values.column.type) };
    const rows = values.list.map((value) => [value]);
    conditions.push(isAmong({ sql: values.key.map(render).join('') }, rows, column, dialect));
  }
  return conditions.map((condition) => `(${condition})`).join(' AND ');
}
