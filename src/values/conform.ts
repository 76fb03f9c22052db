import { type Column, type ColumnType, mostBytes } from '../core/columns.js';
import { BulkhaulError, excerpt } from '../core/errors.js';
import { stalePlan } from '../core/guards.js';
import { plural } from '../core/units.js';
import { contains } from '../csv/bytes.js';
import { editFields, type FieldCursor, type FieldEdit } from '../csv/fields.js';
import { rejectRows } from '../csv/records.js';
import { type Screen, screenFields } from '../kernels/screen.js';
import type { Batch } from '../spi/batch.js';
import { mapping, shownType, takesEmptyAsNull } from './mapping.js';
import { BadValue, type Rule } from './rule.js';
import { type Existence, existence } from './times.js';
import { neededFor, needsWider, widerType } from './widening.js';

interface ColumnCheck {
  from: Column;
  to: Column;
  /** Whether the value is one of its own type at all. */
  exists: Existence | undefined;
  rule: Rule | undefined;
  refusesNull: boolean;
  emptyIsNull: boolean;
}

/** Says where the batch's row of that index came from. */
type RowPlace = (row: number) => string;

/**
 * Keeps databases from rounding or cutting silently. It refuses columns that cannot be mapped, and checks
 * each value of those that are not provably lossless.
 */
export class Conformer {
  /** For each column's name, how many dates that do not exist were made NULL. */
  readonly nulled = new Map<string, number>();
  private readonly checks: (ColumnCheck | undefined)[];

  constructor(source: Column[], target: Column[]) {
    this.checks = source.map((from, position) => columnCheck(from, target[position] as Column));
  }

  /** Throws what the constructor would, while there is still nothing to undo. */
  static check(source: Column[], target: Column[]): void {
    new Conformer(source, target);
  }

  get checksNothing(): boolean {
    return this.checks.every((check) => !check);
  }

  /** Moves the rows that cannot be stored unchanged to the batch's rejects. It stops looking after `enough` of them. */
  conform(batch: Batch, place: RowPlace, enough = Infinity): Batch {
    const errors = new Map<number, BulkhaulError>();
    const needs = new Map<Column, ColumnType>();
    const found = new Map<string, boolean>();
    const holds = (needle: string) =>
      found.get(needle) ?? !!found.set(needle, contains(batch.bytes, needle)).get(needle);
    const screens = this.checks.map((check) => screenOf(check, holds));
    if (screens.every(({ screen, takesNull }) => screen.test === 'any' && takesNull)) return batch;
    const edits = this.checks.map((check): FieldEdit | undefined => {
      if (!check) return undefined;
      return (field) => {
        const result = errors.size < enough ? this.edit(check, field) : undefined;
        if (!(result instanceof BadValue)) return result;
        if (check.to.growsTo) checkRoom([[check.to, storedBytes(field, check.to)]]);
        const { from, to } = check;
        const need = field.isNull ? undefined : neededFor(field.text(), from, to);
        if (need && to.widens) needs.set(to, widerType(needs.get(to) ?? need, need) ?? need);
        else if (!errors.has(field.row)) errors.set(field.row, refusal(place(field.row), to, field, result, need));
        return undefined;
      };
    });
    const edited = editFields(batch, edits, screenFields(batch.bytes, screens));
    if (needs.size > 0) throw needsWider([...needs]);
    return rejectRows(edited, errors);
  }

  private edit(check: ColumnCheck, field: FieldCursor): string | null | undefined | BadValue {
    const { from, exists, rule, emptyIsNull } = check;
    if (field.isNull || (emptyIsNull && field.isBlank)) return asNull(check, field);
    const invalid = exists && !exists.passes(field) && apply(exists, field);
    if (!(invalid instanceof BadValue)) return rule && apply(rule, field);
    if (from.invalid === 'null') {
      this.nulled.set(from.name, (this.nulled.get(from.name) ?? 0) + 1);
      return asNull(check, field);
    }
    const remedy =
      from.type.kind === 'time' ? 'cast it to text in --sql' : "add ?zero_dates=null to the source's address";
    return new BadValue(invalid.message, remedy);
  }
}

function storedBytes(field: FieldCursor, { type }: Column): number {
  const text = field.text('latin1');
  return type.kind === 'binary' ? Math.ceil(text.replace(/^[\\0]x/, '').length / 2) : text.length;
}

function asNull({ refusesNull }: ColumnCheck, field: FieldCursor): string | null | undefined | BadValue {
  if (refusesNull) return new BadValue('is missing, and the column is NOT NULL');
  return field.isNull ? undefined : null;
}

function refusal(
  place: string,
  to: Column,
  field: FieldCursor,
  { message, remedy }: BadValue,
  need?: ColumnType,
): BulkhaulError {
  const value = field.isNull ? 'the value' : excerpt(field.text());
  return new BulkhaulError(`${place}, column "${to.name}" (${shownType(to)}): ${value} ${message}`, {
    code: 'bad_value',
    side: 'target',
    remedy: `Correct the value, or ${remedy}`,
    lesson: need && { needs: [[to.name, need]] },
  });
}

/** Undefined where the value stays as it is. */
function apply(rule: Rule, field: FieldCursor): string | undefined | BadValue {
  const text = field.text();
  try {
    const converted = rule.convert(text);
    return converted === text ? undefined : converted;
  } catch (error) {
    if (error instanceof BadValue) return error;
    throw error;
  }
}

function columnCheck(from: Column, to: Column): ColumnCheck | undefined {
  const rule = mapping(from, to);
  const exists = from.invalid && existence(from.type);
  const refusesNull = from.nullable && !to.nullable && to.ifNull === undefined;
  const emptyIsNull = takesEmptyAsNull(from.type, to.type);
  return rule || exists || refusesNull || emptyIsNull
    ? { from, to, exists, rule, refusesNull, emptyIsNull }
    : undefined;
}

/** `holds` says whether the batch has that text anywhere. */
function screenOf(
  check: ColumnCheck | undefined,
  holds: (needle: string) => boolean,
): { screen: Screen; takesNull: boolean } {
  const { exists, rule, refusesNull, emptyIsNull } = check ?? {};
  const tests = [exists, rule?.needle === undefined || holds(rule.needle) ? rule : undefined].flatMap(
    (each) => each ?? [],
  );
  const [only] = tests;
  const screen = only
    ? (tests.length === 1 && only.screen) || { test: 'none' }
    : { test: emptyIsNull ? 'filled' : 'any' };
  return { screen: screen as Screen, takesNull: !refusesNull };
}

/**
 * A value that is too long for a column which can be widened is no bad row: the table is planned again.
 * Throws where a wider column is needed, and can be had, for values of these many bytes.
 */
export function checkRoom(found: [column: Column, bytes: number][]): void {
  const short = found.filter(([{ type, growsTo = 0 }, bytes]) => bytes > mostBytes(type) && bytes <= growsTo);
  const [first] = short;
  if (!first) return;
  const [{ name, declared }, bytes] = first;
  const lengths = Object.fromEntries(short.map(([column, length]) => [column.name, length]));
  throw stalePlan(`A value of ${plural(bytes, 'byte')} needs more room than "${name}" has as ${declared}`, { lengths });
}
