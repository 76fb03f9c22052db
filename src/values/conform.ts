import type { Column } from '../core/columns.js';
import type { Batch } from '../core/connector.js';
import { BulkhaulError, excerpt } from '../core/errors.js';
import { formatCount } from '../core/units.js';
import { editFields, type FieldCursor, type FieldEdit } from '../csv/fields.js';
import { mapping, shownType } from './mapping.js';
import { BadValue, type Rule } from './rule.js';
import { existence } from './times.js';

interface ColumnCheck {
  from: Column;
  to: Column;
  /** Whether the value is one of its own type at all. */
  exists: Rule | undefined;
  rule: Rule | undefined;
  refusesNull: boolean;
  /** Programs that quote every field write a missing number or date as `""`. */
  emptyIsNull: boolean;
}

/** Says where the batch's row of that index came from. */
type Place = (row: number) => string;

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

  conform(batch: Batch, place: Place): Batch {
    const edits = this.checks.map((check) => (check && applies(check, batch) ? this.edit(check, place) : undefined));
    return editFields(batch, edits);
  }

  private edit({ from, to, exists, rule, refusesNull, emptyIsNull }: ColumnCheck, place: Place): FieldEdit {
    const refuse = (field: FieldCursor, problem: string, remedy = 'or load into a table whose column can hold it') =>
      new BulkhaulError(`${place(field.row)}, column "${to.name}" (${shownType(to)}): ${problem}`, {
        code: 'bad_value',
        side: 'target',
        remedy: `Correct the value, ${remedy}`,
      });
    const asNull = (field: FieldCursor) => {
      if (refusesNull) throw refuse(field, 'the value is NULL, and the column is NOT NULL');
      return field.isNull ? undefined : null;
    };
    return (field) => {
      if (field.isNull || (emptyIsNull && field.isQuoted && field.end - field.start === 2)) return asNull(field);
      const invalid = exists && apply(exists, field);
      if (invalid instanceof BadValue) {
        if (from.invalid !== 'null') {
          const remedy =
            from.type.kind === 'time'
              ? 'or cast it to text in --sql'
              : "or add ?zero_dates=null to the source's address";
          throw refuse(field, `${excerpt(field.text())} ${invalid.message}`, remedy);
        }
        this.nulled.set(from.name, (this.nulled.get(from.name) ?? 0) + 1);
        return asNull(field);
      }
      const converted = rule && apply(rule, field);
      if (converted instanceof BadValue) throw refuse(field, `${excerpt(field.text())} ${converted.message}`);
      return converted;
    };
  }
}

/** Undefined where the value stays as it is. */
function apply(rule: Rule, field: FieldCursor): string | undefined | BadValue {
  if (rule.passes?.(field)) return undefined;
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
  const refusesNull = from.nullable && !to.nullable;
  const emptyIsNull = from.type.kind === 'text' && !!from.type.untyped && !['text', 'binary'].includes(to.type.kind);
  return rule || exists || refusesNull || emptyIsNull
    ? { from, to, exists, rule, refusesNull, emptyIsNull }
    : undefined;
}

function applies({ rule, exists, refusesNull }: ColumnCheck, batch: Batch): boolean {
  return refusesNull || !!exists || rule?.needle === undefined || batch.bytes.includes(rule.needle);
}

/** Where a batch's row came from: its line in a file, or else its number within the chunk. */
export function placeOf(batch: Batch, rowsBefore: number, chunkLabel: string): Place {
  const { origin } = batch;
  return (row) =>
    origin ? `${origin.file}, line ${origin.lines[row]}` : `Row ${formatCount(rowsBefore + row + 1)}${chunkLabel}`;
}
