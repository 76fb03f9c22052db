import { type Column, type ColumnType, typeName } from '../core/columns.js';
import type { Batch } from '../core/connector.js';
import { BulkhaulError, excerpt } from '../core/errors.js';
import { formatCount } from '../core/units.js';
import { editFields, type FieldCursor, type FieldEdit } from '../csv/fields.js';
import { toBoolean, toDecimal, toFloat, toInteger } from './numbers.js';
import { BadValue, type Mapping, type Rule } from './rule.js';
import { toBinary, toText, toUuid } from './strings.js';
import { toClock, toDate, toInterval } from './times.js';

function mapping(from: ColumnType, to: ColumnType): Mapping {
  switch (to.kind) {
    case 'boolean':
      return toBoolean(from);
    case 'integer':
      return toInteger(from, to);
    case 'decimal':
      return toDecimal(from, to);
    case 'float':
      return toFloat(from, to.bits);
    case 'text':
      return toText(from, to);
    case 'binary':
      return toBinary(from, to);
    case 'uuid':
      return toUuid(from);
    case 'date':
      return toDate(from, to.finite);
    case 'interval':
      return toInterval(from, to);
    case 'json':
      return from.kind === 'json' || from.kind === 'text' ? 'lossless' : 'refused';
    case 'other':
      if (from.kind === 'other' && from.name === to.name) return 'lossless';
      return to.exact && (from.kind === 'text' || from.kind === 'other') ? 'lossless' : 'refused';
    case 'unsupported':
      return 'refused';
    default:
      return toClock(from, to);
  }
}

const shownType = (column: Column) => column.declared ?? typeName(column.type);

interface ColumnCheck {
  to: Column;
  rule: Rule | undefined;
  refusesNull: boolean;
  /** Programs that quote every field write a missing number or date as `""`. */
  emptyIsNull: boolean;
}

/**
 * Keeps databases from rounding or cutting silently. It refuses columns that cannot be mapped, and checks
 * each value of those that are not provably lossless.
 */
export class Conformer {
  private readonly checks: (ColumnCheck | undefined)[];

  constructor(source: Column[], target: Column[]) {
    this.checks = source.map((from, position) => columnCheck(from, target[position] as Column));
  }

  /** Throws what the constructor would, while there is still nothing to undo. */
  static check(source: Column[], target: Column[]): void {
    new Conformer(source, target);
  }

  /** `place` says where the batch's row of that index came from. */
  conform(batch: Batch, place: (row: number) => string): Batch {
    const edits = this.checks.map((check) => (check && applies(check, batch) ? edit(check, place) : undefined));
    return editFields(batch, edits);
  }
}

function columnCheck(from: Column, to: Column): ColumnCheck | undefined {
  const found = mapping(from.type, to.type);
  if (found === 'refused') {
    const zoned = [from, to].some(({ type }) => type.kind.endsWith('tz'));
    throw new BulkhaulError(`Column "${to.name}" cannot go from ${shownType(from)} to ${shownType(to)} unchanged`, {
      code: 'column_refused',
      side: 'target',
      remedy: `Change the target column's type, or convert it in --sql${zoned ? ' with AT TIME ZONE' : ''}`,
    });
  }
  const rule = found === 'lossless' ? undefined : found;
  const refusesNull = from.nullable && !to.nullable;
  const emptyIsNull = from.type.kind === 'text' && !!from.type.untyped && !['text', 'binary'].includes(to.type.kind);
  return rule || refusesNull || emptyIsNull ? { to, rule, refusesNull, emptyIsNull } : undefined;
}

function applies({ rule, refusesNull }: ColumnCheck, batch: Batch): boolean {
  return refusesNull || rule?.needle === undefined || batch.bytes.includes(rule.needle);
}

function edit({ to, rule, refusesNull, emptyIsNull }: ColumnCheck, place: (row: number) => string): FieldEdit {
  const refuse = (field: FieldCursor, problem: string) =>
    new BulkhaulError(`${place(field.row)}, column "${to.name}" (${shownType(to)}): ${problem}`, {
      code: 'bad_value',
      side: 'target',
      remedy: 'Correct the value, or load into a table whose column can hold it',
    });
  return (field) => {
    const emptied = emptyIsNull && field.isQuoted && field.end - field.start === 2;
    if (field.isNull || emptied) {
      if (refusesNull) throw refuse(field, 'the value is NULL, and the column is NOT NULL');
      return emptied ? null : undefined;
    }
    if (!rule || rule.passes?.(field)) return undefined;
    const text = field.text();
    try {
      const converted = rule.convert(text);
      return converted === text ? undefined : converted;
    } catch (error) {
      throw error instanceof BadValue ? refuse(field, `${excerpt(text)} ${error.message}`) : error;
    }
  };
}

/** Where a batch's row came from: its line in a file, or else its number within the chunk. */
export function placeOf(batch: Batch, rowsBefore: number, chunkLabel: string): (row: number) => string {
  const { origin } = batch;
  return (row) =>
    origin ? `${origin.file}, line ${origin.lines[row]}` : `Row ${formatCount(rowsBefore + row + 1)}${chunkLabel}`;
}
