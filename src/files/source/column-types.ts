import { type Column, type Extent, isDated } from '../../core/columns.js';
import { excerpt } from '../../core/errors.js';
import { collectAfter } from '../../core/garbage.js';
import { mapAhead } from '../../core/promises.js';
import { pickFields } from '../../csv/fields.js';
import { placeOf } from '../../csv/records.js';
import { classifyBatch, classifyFields } from '../../kernels/classify.js';
import { POOL_THREADS } from '../../kernels/pool.js';
import type { Batch } from '../../spi/batch.js';
import { refuseUntaken } from '../../spi/option.js';
import type { Warned } from '../../spi/plan.js';
import type { SourceDescription } from '../../spi/source.js';
import {
  checkSettledInEach,
  type Evidence,
  hasFewCommas,
  inferType,
  isNumeric,
  settleNotation,
  whyText,
} from '../../values/inference.js';
import { parseDateFormat } from '../../values/notation.js';
import { ColumnProfile, type Conventions, profileBatch } from '../../values/profile.js';
import { type FileOptions, notationOptions } from '../options.js';

const SAMPLE_BYTES = 1e6;
interface Fields {
  /** Reads the given columns of every file. */
  all(columns: Column[]): AsyncIterable<Batch>;
  /** Reads them only from the start of each. */
  starts(columns: Column[], bytes: number): AsyncIterable<Batch>;
  /** Semicolons divide fields where commas divide numbers. */
  semicolons: boolean;
}

/** Finds the types and notations of a file source's columns, reading each column once at most. */
export class ColumnTypes {
  private readonly given: Conventions;
  private readonly profiles = new Map<string, ColumnProfile>();
  private readonly warnings: string[] = [];

  constructor(
    private readonly fields: Fields,
    private readonly options: FileOptions,
  ) {
    const { decimalSeparator, dateFormat } = options;
    this.given = { decimal: decimalSeparator, dates: dateFormat ? parseDateFormat(dateFormat) : undefined };
  }

  /** The members of a source's description that look at its values. */
  measuring(columns: Column[]): Required<Pick<SourceDescription, 'measure' | 'lengths'>> {
    const at = (positions: number[]) => positions.map((position) => columns[position] as Column);
    return { measure: (positions) => this.measure(at(positions)), lengths: (positions) => this.lengths(at(positions)) };
  }

  /** For columns that are to be created. */
  private async measure(columns: Column[]): Promise<Extent[]> {
    const { allText } = this.options;
    // The types that set no limit need the values' real sizes.
    const open = ({ intended: type }: Column) =>
      !type ||
      (type.kind === 'decimal'
        ? !type.size
        : /text|binary|json/.test(type.kind) && !('maxChars' in type || 'maxBytes' in type));
    await this.scan(columns.filter((column) => open(column) && (!allText || column.intended?.kind === 'decimal')));
    return columns.map(({ name, intended }) => {
      const profile = this.profiles.get(name);
      if (!profile) return { bytes: 0, type: intended ?? { kind: 'text' } };
      const evidence = this.evidence(name, profile);
      const type = intended ?? inferType(evidence);
      const warning = !type && whyText(evidence);
      if (warning) this.warnings.push(warning);
      const notation = type?.kind === 'decimal' ? settleNotation(evidence, type) : undefined;
      const size = profile.sizes[notation && 'decimal' in notation ? notation.decimal : '.'];
      return { bytes: profile.bytes, type, ...(profile.numbers.total === profile.values && { number: size }) };
    });
  }

  /** Keeps no profile, which would bear on how other columns' numbers are read. */
  private async lengths(columns: Column[]): Promise<number[]> {
    const unread = columns.filter(({ name }) => !this.profiles.has(name));
    const longest = unread.map(() => 0);
    for await (const batch of unread.length > 0 ? this.fields.all(unread) : []) {
      collectAfter(batch.bytes.length);
      const found = classifyFields({ bytes: batch.bytes, settings: unread.map(() => 'text') });
      for (const [at, bytes] of found.longest.entries()) longest[at] = Math.max(longest[at] as number, bytes);
    }
    return columns.map(
      (column) => this.profiles.get(column.name)?.bytes ?? (longest[unread.indexOf(column)] as number),
    );
  }

  /** Says how each column must be read to give its target's type. */
  async adapt(columns: Column[], targets: Column[]): Promise<Warned<{ columns: Column[] }>> {
    const { given } = this;
    const typeOf = (column: Column) => (targets[columns.indexOf(column)] as Column).type;
    const typed = columns.filter((column) => isNumeric(typeOf(column)) || isDated(typeOf(column)));
    if (targets.every(({ type }) => type.kind === 'text' && type.untyped)) {
      refuseUntaken(this.options, notationOptions, {}, () => [
        'on text that stays text',
        'Name the columns to convert with --type',
      ]);
    }
    const unsettled = typed.filter(
      (column) => !this.profiles.has(column.name) && !(isDated(typeOf(column)) ? given.dates : given.decimal),
    );
    // A file whose start is written as we write is taken to be so throughout. A later value that is not is refused.
    const starts = await this.profile(unsettled, (some) => this.fields.starts(some, SAMPLE_BYTES));
    const pointMayGroup = this.pointMayGroup([...starts.values()]);
    await this.scan(
      unsettled.filter((column) => {
        const { dates, numbers, values } = starts.get(column.name) as ColumnProfile;
        if (isDated(typeOf(column))) return dates.local || values === 0;
        return numbers.local || values === 0 || (pointMayGroup && numbers.needed.length === 0);
      }),
    );
    const adapted = columns.map((column) => {
      const profile = this.profiles.get(column.name) ?? new ColumnProfile(given);
      const evidence = this.evidence(column.name, profile);
      const notation = settleNotation(evidence, typeOf(column));
      checkSettledInEach(evidence, typeOf(column));
      const { local } = profile.numbers;
      if (notation && 'decimal' in notation && !given.decimal && local && !this.fields.semicolons) {
        this.warnings.push(
          `Column "${column.name}" is read as numbers with "${notation.decimal}" before the decimals, from values such as ${excerpt(local.text)}. If that is wrong, give --decimal-separator or --type.`,
        );
      }
      return notation ? { ...column, notation } : column;
    });
    return { columns: adapted, warnings: this.warnings };
  }

  private evidence(name: string, profile: ColumnProfile): Evidence {
    return {
      name,
      profile,
      given: this.given,
      pointMayGroup: this.pointMayGroup(),
    };
  }

  private pointMayGroup(more: ColumnProfile[] = []): boolean {
    const byComma = (profile: ColumnProfile) => {
      const { decimalCommas, numbers, values } = profile;
      return (
        decimalCommas > 0 && !hasFewCommas(profile) && numbers.counts[','] === values && numbers.counts['.'] < values
      );
    };
    return this.fields.semicolons || [...this.profiles.values(), ...more].some(byComma);
  }

  private async scan(columns: Column[]): Promise<void> {
    const unread = columns.filter(({ name }) => !this.profiles.has(name));
    for (const [name, profile] of await this.profile(unread, this.fields.all)) this.profiles.set(name, profile);
  }

  private async profile(columns: Column[], read: Fields['all']): Promise<Map<string, ColumnProfile>> {
    const profiles = columns.map(() => new ColumnProfile(this.given));
    let file: string | undefined;
    const classify = ({ bytes }: Batch) =>
      classifyBatch(
        bytes,
        profiles.map(({ likeness }) => likeness),
      );
    for await (const [batch, classes] of columns.length > 0
      ? mapAhead(read(columns), POOL_THREADS + 1, classify)
      : []) {
      if (batch.origin?.file !== file) for (const profile of profiles) profile.endFile();
      file = batch.origin?.file;
      collectAfter(batch.bytes.length);
      profileBatch(profiles, batch.bytes, classes, placeOf(batch, 0, ''));
    }
    for (const profile of profiles) profile.endFile();
    return new Map(columns.map(({ name }, at) => [name, profiles[at] as ColumnProfile]));
  }
}

/** A file's columns are text until a target's types say otherwise. */
export function textColumn(name: string): Column {
  return { name, nullable: true, type: { kind: 'text', untyped: true } };
}

/** The fields at these positions, from records of that `width`. */
export function fieldsAt(bytes: Buffer, width: number, positions: number[]): Buffer {
  const all = positions.length === width && positions.every((position, at) => position === at);
  return all ? bytes : pickFields(bytes, positions);
}
