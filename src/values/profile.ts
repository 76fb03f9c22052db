// What the values of one column of a file could be. `inference.ts` draws the conclusions.
import type { DateFormat } from '../core/columns.js';
import { FieldCursor } from '../csv/fields.js';
import type { Classes, Likeness } from '../kernels/classify.js';
import { isoKind } from './iso.js';
import { readDate, readNumber } from './notation.js';
import { parseDecimal, toFloat } from './numbers.js';
import { BadValue, type Mapping } from './rule.js';
import { toClock } from './times.js';
import { VersionSigns } from './versions.js';

export interface Example {
  text: string;
  place: string;
}

export interface Conventions {
  decimal?: '.' | ',' | undefined;
  dates?: DateFormat | undefined;
}

/** Counts the values that each of two conventions can read. */
export class Readings<K extends string> {
  readonly counts: Record<K, number>;
  /** The values that either can read. */
  total = 0;
  /** The first that both read, but differently. */
  twofold: Example | undefined;
  /** The first that is not written as we write it. */
  local: Example | undefined;
  /** The first that both read differently in a file that does not settle the convention itself. */
  unsettled: Example | undefined;
  /** Some value of the file being read has only one reading. */
  private settledHere = false;
  private twofoldHere: Example | undefined;

  constructor(readonly keys: [K, K]) {
    this.counts = { [keys[0]]: 0, [keys[1]]: 0 } as Record<K, number>;
  }

  /** The conventions that alone can read some value. */
  get needed(): K[] {
    return this.keys.filter((_, at) => this.counts[this.keys[1 - at] as K] < this.total);
  }

  add(first: boolean, second: boolean, times: number): void {
    this.total += times;
    if (first) this.counts[this.keys[0]] += times;
    if (second) this.counts[this.keys[1]] += times;
    if (first !== second) this.settledHere = true;
  }

  doubt(example: () => Example): void {
    this.twofoldHere ??= example();
    this.twofold ??= this.twofoldHere;
  }

  endFile(): void {
    if (!this.settledHere) this.unsettled ??= this.twofoldHere;
    [this.settledHere, this.twofoldHere] = [false, undefined];
  }
}

const [MINUS, POINT, ZERO, NINE] = [0x2d, 0x2e, 0x30, 0x39];
const TEXT = { kind: 'text' } as const;
type DatedKind = 'date' | 'timestamp' | 'timestamptz';
const CLOCKS = (['timestamp', 'timestamptz'] as const).map(
  (kind) => [kind, toClock(TEXT, { kind, precision: 6 })] as const,
);
const DOUBLE = toFloat(TEXT, 64);
/** No double prints more. */
const DOUBLE_DIGITS = 17;
/** Past this many values of no type, a column is text, and is only measured. */
const PATIENCE = 1000;
/** Numbers divided by spaces, and hours from and to, which would pass for a time and its offset. */
const FALSE_DATE = /^\d+ +\d+ +\d|\s\d\d?:\d\d ?-\d\d:\d\d$/;
const LIKELY_YEAR = /^(1[5-9]|2[01])\d\d-|^(0001|1000|2999|9999)-(01-01|12-31)/;
const ISO_DATE = /^\d{4}-\d\d-\d\d/;

function accepts(mapping: Mapping, text: string): boolean {
  try {
    return typeof mapping === 'object' && !!mapping.convert(text);
  } catch (error) {
    if (error instanceof BadValue) return false;
    throw error;
  }
}

export class ColumnProfile {
  /** Of the longest value. */
  bytes = 0;
  /** Neither NULL nor empty. */
  values = 0;
  readonly numbers = new Readings<'.' | ','>(['.', ',']);
  readonly sizes = { '.': { digits: 0, scale: 0 }, ',': { digits: 0, scale: 0 } };
  /** Some number has a leading zero or plus, or looks like 12E3: it is more likely a code. */
  coded = false;
  /** Some date is more likely a code, such as 4711-1-2. */
  codedDate = false;
  readonly versions = new VersionSigns();
  hasExponent = false;
  decimalCommas = 0;
  exceedsBigint = false;
  exceedsDouble = false;
  readonly dates = new Readings<'DMY' | 'MDY'>(['DMY', 'MDY']);
  readonly moments = { date: 0, timestamp: 0, timestamptz: 0 };
  times = 0;
  booleans = 0;
  /** psql's spelling of them. One letter alone could be any code. */
  readonly letters = { t: 0, f: 0 };
  /** 192.168.100.200 has the form of a number whose thousands are grouped. */
  addresses = 0;
  /** The first value that is no number, and the first that is no date. */
  readonly misfits: { number?: Example; date?: Example } = {};

  constructor(private readonly given: Conventions) {}

  /** Which values `add` would treat alike. They only grow more, so an earlier answer still holds. */
  get likeness(): Likeness {
    const best = Math.max(
      this.numbers.total,
      this.dates.total,
      this.times,
      this.booleans,
      this.letters.t + this.letters.f,
    );
    if (this.values - best > PATIENCE && this.values > 2 * best) return 'text';
    if (this.given.decimal === ',' || this.given.dates?.compact) return 'singly';
    return this.given.decimal || this.versions.ruledOut ? 'shape' : 'versions';
  }

  /** Takes a value that is not blank, and that stands for so many. */
  add(field: FieldCursor, times: number, place: (row: number) => string): void {
    const { bytes, start, end } = field;
    const isText = this.likeness === 'text';
    this.values += times;
    if (isText) return;
    const iso = isoKind(bytes, start, end);
    if (iso) {
      this.dates.add(true, true, times);
      this.moments[iso] += times;
    }
    const plain = !iso && this.addPlainNumber(bytes, start, end, times);
    if ((iso && this.misfits.number) || (plain && this.misfits.date)) return;
    const text = end - start > 2000 ? '…' : field.text().trim();
    const example = () => ({ text, place: place(field.row) });
    if (!plain && (iso || !this.addNumber(text, times, example))) this.misfits.number ??= example();
    if (!iso && (plain || !this.addDate(text, times, example))) this.misfits.date ??= example();
    if (text === 't' || text === 'f') this.letters[text] += times;
    else if (/^(true|false)$/i.test(text)) this.booleans += times;
    else if (/^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?$/.test(text)) this.times += times;
  }

  endFile(): void {
    this.numbers.endFile();
    this.dates.endFile();
  }

  /** Takes the commonest numbers without making a string: those that raise no question. */
  private addPlainNumber(bytes: Buffer, start: number, end: number, times: number): boolean {
    const first = bytes[start] === MINUS ? start + 1 : start;
    let point = end;
    for (let at = first; at < end; at++) {
      const byte = bytes[at] as number;
      if (byte === POINT && point === end) point = at;
      else if (byte < ZERO || byte > NINE) return false;
    }
    const [digits, scale] = [point - first, Math.max(end - point - 1, 0)];
    if (digits === 0 || digits > 15 || point === end - 1 || (bytes[first] === ZERO && digits > 1)) return false;
    if (scale === 0 ? this.given.dates?.compact : this.given.decimal === ',') return false;
    if (scale === 3 && digits <= 3 && !this.given.decimal) return false;
    this.numbers.add(true, scale === 0, times);
    if (scale > 0) this.versions.add(bytes, start, point, end);
    if (digits + scale > DOUBLE_DIGITS && bytes[first] !== ZERO) this.exceedsDouble = true;
    this.widen('.', digits, scale);
    if (scale === 0) this.widen(',', digits, 0);
    return true;
  }

  private addNumber(text: string, times: number, example: () => Example): boolean {
    const { numbers, given } = this;
    const read = numbers.keys.map((decimal) =>
      (given.decimal ?? decimal) === decimal ? readNumber(text, decimal) : undefined,
    );
    const [byPoint, byComma] = read;
    if (!byPoint && !byComma) return false;
    numbers.add(!!byPoint, !!byComma, times);
    if (byPoint && byComma && byPoint !== byComma) numbers.doubt(example);
    if (byPoint !== text) numbers.local ??= example();
    this.coded ||= /^\+|^-?0\d|^\d+e\d+$/i.test(text);
    if (!given.decimal && /^\d{1,3}(\.[0-2]\d\d){3}$/.test(text)) this.addresses++;
    this.hasExponent ||= /e/i.test(text);
    if (byComma && text.includes(',')) this.decimalCommas++;
    for (const [at, decimal] of numbers.keys.entries()) {
      const plain = read[at];
      if (!plain) continue;
      const { digits, exponent } = parseDecimal(plain);
      const written = /\.(\d+)$/.exec(plain)?.[1]?.length ?? 0;
      const whole = digits.length + exponent;
      this.widen(decimal, Math.max(whole, 1), Math.max(-exponent, written));
      this.exceedsBigint ||= whole > 19 || (whole === 19 && digits.padEnd(19, '0') > '9223372036854775807');
      this.exceedsDouble ||= (digits.length > 15 || Math.abs(whole) > 15) && !accepts(DOUBLE, plain);
    }
    return true;
  }

  private widen(decimal: '.' | ',', digits: number, scale: number): void {
    const size = this.sizes[decimal];
    if (digits > size.digits) size.digits = digits;
    if (scale > size.scale) size.scale = scale;
  }

  private addDate(text: string, times: number, example: () => Example): boolean {
    const { dates, given } = this;
    const [dayFirst, monthFirst] = dates.keys.map((order) => {
      const date = readDate(text, given.dates ?? { order });
      if (!date) return undefined;
      const bytes = Buffer.from(date);
      const kind: DatedKind | false | undefined =
        isoKind(bytes, 0, bytes.length) ?? (date.length > 10 && CLOCKS.find(([, clock]) => accepts(clock, date))?.[0]);
      return kind ? { date, kind } : undefined;
    });
    const read = dayFirst ?? monthFirst;
    if (!read) return false;
    dates.add(!!dayFirst, !!monthFirst, times);
    this.moments[read.kind] += times;
    if (dayFirst && monthFirst && dayFirst.date !== monthFirst.date) dates.doubt(example);
    this.codedDate ||= !given.dates && (FALSE_DATE.test(text) || !(LIKELY_YEAR.test(read.date) || ISO_DATE.test(text)));
    if (read.date !== text.replace('T', ' ')) dates.local ??= example();
    return true;
  }
}

/** Adds a batch's values, of which most are like an earlier one, and so are only counted. */
export function profileBatch(
  profiles: ColumnProfile[],
  bytes: Buffer,
  { samples, longest }: Classes,
  place: (row: number) => string,
): void {
  for (const [at, profile] of profiles.entries()) profile.bytes = Math.max(profile.bytes, longest[at] as number);
  const field = new FieldCursor(bytes);
  for (let at = 0; at < samples.length; at += 4) {
    field.seek(samples[at] as number, profiles.length, samples[at + 2], samples[at + 3]);
    profiles[field.column]?.add(field, samples[at + 1] as number, place);
  }
}
