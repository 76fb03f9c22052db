import type { Column, ColumnType, Extent, IntervalType } from '../../core/columns.js';
import type { TableForm, Volume, Warned } from '../../spi/plan.js';
import type { TableDefinition } from '../../spi/source.js';
import { quoteName, quoteText } from './quoting.js';
import type { Lexicon } from './user-sql.js';

/** How one database spells what the shared statements need. */
export interface Dialect extends Lexicon {
  /** As shown to users. */
  name: string;
  /** Whether `a` and `"A"` name one thing. */
  ignoresCase: boolean;
  /** Whether a name without quotes stands for its upper-case form. */
  foldsUp?: boolean;
  /** Names that no column may have in upper case, even in quotes. */
  reservedColumns?: string[];
  /** Whether the order of a subquery's rows survives a plain SELECT over it. */
  keepsSubqueryOrder: boolean;
  /** A table's own storage may count as something that depends on it. */
  dropsByCascade?: boolean;
  quote(name: string): string;
  /** A value of the column's type, from its canonical text. */
  literal(text: string, column: Column): string;
  isNull(expression: string): string;
  /** A call that gives a number from 0 to 1, anew for each row. */
  random: string;
  /** Chunks that start late may find the snapshot gone, so there should be no more than run at once. */
  chunksStartTogether?: boolean;
  /** Rewrites an ordered query so that `keepsSubqueryOrder` holds for it. */
  keepOrder?(query: string): string;
  /** The select list that the connector's reader expects for these columns. */
  selectList(columns: Column[]): string;
  /** The column as an expression that compares exactly with our literals, where it does not as it is. */
  exact?(column: Column): string | undefined;
  /** Where a date that does not exist can be stored. */
  impossibleDates?: {
    /** A date in a form that a GROUP BY leaves as it is, and whose text is the date's. */
    keep(expression: string): string;
    /** Whether it is one of these, none of which exists. */
    isAmong(expression: string, dates: string[]): string;
  };
  /** A number from 0 to `buckets` - 1 that is never NULL, and the same for keys that are equal however spelled. */
  hashBucket(keys: { sql: string; column: Column }[], buckets: number): string;
  /** Aggregates for a column's Extent: its bytes, then for a decimal its digits and scale. */
  extent(column: Column): string[];
  /** Where a type does not spell its labels: a query for the bytes of an enum's longest, which is NULL for other types. */
  longestLabel?(column: Column): string | undefined;
}

/** How a new table differs from the one that it is a copy of. */
export interface Copied {
  /** Its column for one of the source's, if that is copied. `changed`: its values or its type are others. */
  columnFor(name: string): { name: string; changed: boolean } | undefined;
  /** It keeps several versions of a key. */
  versioned?: boolean | undefined;
  /** Its foreign keys are added once the other tables are there. */
  listed?: boolean | undefined;
}

export interface Unarranged {
  columns: Column[];
  /** The positions of its key. */
  key: number[];
  volume: Volume;
  /** Later loads will add to it, so its first says little of its size. */
  grows?: boolean | undefined;
  form: TableForm;
  options?: object | undefined;
}

export type ValuePair = [a: string, b: string, column: Column];

/** What is particular to a database in which a string costs its declared width. */
export interface Widths {
  /** How many bytes ALTER can make a column of this type hold. Undefined for a type of one size. */
  limit(type: ColumnType): number | undefined;

  /** Has a session's joins pay for their values' lengths. A server may refuse it. */
  joinByLength: string;
}

/** What a database adds to be a target. */
export interface TargetDialect extends Dialect {
  maxNameBytes: number;
  /** A string literal. */
  string(text: string): string;
  /** Whether the whole of a text fits a POSIX regular expression. */
  matches(text: string, pattern: string): string;
  /** Equality under which NULL equals NULL, in a form that a join can hash. */
  same(a: string, b: string): string;
  /** The condition that one side has another value than the other, however the database would compare them. It is never NULL. */
  differ(pairs: ValuePair[]): string;
  /** Present where `same` may not correlate a subquery: a literal of the column's type, whichever. */
  standIn?(column: Column): string;
  /** What follows the columns of a table that is looked up by these, where its storage is to be laid out at once. */
  laidOutBy?(columns: (Pick<Column, 'name'> & Partial<Column>)[]): string | undefined;
  /** The column in a form that can be grouped by, where not every type can. */
  comparable?(column: Column): string;
  parseType(declared: string): ColumnType;
  /** Whether `declare` must know the column's real extent, since we have no type that holds all of this one. */
  needsExtent(type: ColumnType): boolean;
  declare(type: ColumnType, extent?: Extent): string;
  widths?: Widths;
  /** A decimal for values of this size, where tomorrow's may have a longer fraction than a change of type could follow. */
  roomy?(size: { digits: number; scale: number }): ColumnType | undefined;
  /** Where ALTER cannot give a column every wider type: whether it can give this one. */
  canWiden?(from: ColumnType, to: ColumnType): boolean;
  /** Where a key is declared only with its table, and is kept in memory: the most rows of a new table that gets one. */
  keysUpTo?: number;
  /** What a new table keeps of one of the same make. */
  formOf?(definition: TableDefinition, copy: Copied): Warned<TableForm>;
  /** Sorts, spreads and partitions a new table. A column by which it does so may lose its room to grow. */
  layOut?(table: Unarranged): { columns: Column[]; form: TableForm };
  /** A failed statement ends the whole transaction. */
  noSavepoints?: boolean;
  /** What follows PRIMARY KEY to have it enforced. */
  enforcedKey?: string;
  /** A new name without a schema would move the table to the session's. */
  renamesAcrossSchemas?: boolean;
  /** What follows the columns of an INSERT, so that identity columns take our values. */
  overriding?: string;
}

/** What standard SQL settles. */
export const STANDARD = {
  quote: quoteName,
  string: quoteText,
  isNull: (expression: string) => `${expression} IS NULL`,
  random: 'RANDOM()',
};

/** Leaves a string without a type, so that it takes the column's. A cast to that type could cut it. */
export function standardLiteral(text: string, { type, declared }: Column): string {
  if (type.kind === 'boolean' || (type.kind === 'integer' && text.length < 19)) return text;
  const string = text.split('\0').map(quoteText).join(' || CHR(0) || ');
  return type.kind === 'text' || type.kind === 'other' ? string : `CAST(${string} AS ${declared})`;
}

/** The name under which a thing is created: a plain lower-case one must be usable without quotes. */
export function newName(name: string, { foldsUp }: Dialect): string {
  return foldsUp && /^[a-z_][a-z\d_$]*$/.test(name) ? name.toUpperCase() : name;
}

/** The same for a table's columns, of which one stays as it is if another has its new name already. */
export function newNames(names: string[], dialect: Dialect): string[] {
  return names.map((name) => {
    const folded = newName(name, dialect);
    if (dialect.reservedColumns?.includes(folded)) return name.toLowerCase();
    return names.includes(folded) ? name : folded;
  });
}

const MICROS = { day: 86_400e6, hour: 3600e6, minute: 60e6 };

/**
 * Reads SQL's `interval [FIELD [to FIELD]] [(precision)]`, in which the last field is the smallest that is kept.
 * `mixed`: the database keeps months beside days and time.
 */
export function intervalType(declared: string, mixed: boolean): IntervalType {
  const last = declared.match(/year|month|day|hour|minute|second/g)?.at(-1) ?? 'second';
  if (last === 'year' || last === 'month') return { kind: 'interval', months: last === 'year' ? 12 : 1, micros: 0 };
  const precision = Number(/\((\d)\)/.exec(declared)?.[1] ?? 6);
  const micros = MICROS[last as keyof typeof MICROS] ?? 10 ** (6 - precision);
  return { kind: 'interval', months: mixed ? 1 : 0, micros };
}

/** The USING clause for a float that gets more bits. A plain cast would turn 0.1 into 0.10000000149. */
export const byItsDigits = ({ name, type }: Column, declared: string) =>
  type.kind === 'float' ? `USING CAST(CAST(${quoteName(name)} AS VARCHAR) AS ${declared})` : '';
