// As numbers, version 3.9 beside 3.11 would become 3.90, and 1.1 and 1.10 would become one value.

const ZERO = 0x30;
const MAX_WHOLE = 2100;
/** Few programs get to a higher minor version, while cents are spread up to 99. */
const MAX_MINOR = 39;
const VERSION_NAME = /version|(^|[^a-z])(ver|release|section|chapter)$/i;
const AMOUNT_NAME =
  /amount|price|preis|prix|precio|cost|total|value|wert|betrag|salary|revenue|sales|balance|weight|height|length|width|score|rating|ratio|percent|rain|precip|(^|[^a-z])(amt|sum|fee|tax|tip|qty|quantity|rate|pct|temp\w*|avg|mean|hours|kg|km|mm|cm|usd|eur|gbp|net|gross|discount)([^a-z]|$)/i;

/** The signs that a column's numbers with a point are versions or codes, and not amounts. */
export class VersionSigns {
  /** Some number is negative, or has more than two decimals. */
  ruledOut = false;
  /** Some number is spelled as amounts are, such as 1.05, 2.75, 0.0 or 1234.5. */
  private likeAmount = false;
  /** The first with one decimal, and the first with two that are not a quarter. */
  private short: string | undefined;
  private long: string | undefined;
  private hasLong = false;
  /** The first that is spelled both as 1.1 and as 1.10. */
  private twins: string | undefined;
  /** By a number's tenths, 1 if it was seen bare and 2 if padded. */
  private seen: Uint8Array | undefined;

  /** Takes digits with a point among them. */
  add(bytes: Buffer, start: number, point: number, end: number): void {
    const scale = end - point - 1;
    this.ruledOut ||= (bytes[start] as number) < ZERO || scale > 2;
    if (this.ruledOut) return;
    let [whole, minor] = [0, 0];
    for (let at = start; at < point; at++) whole = whole * 10 + (bytes[at] as number) - ZERO;
    for (let at = point + 1; at < end; at++) minor = minor * 10 + (bytes[at] as number) - ZERO;
    const isYear = whole >= 1900 && whole <= MAX_WHOLE;
    this.likeAmount ||=
      (whole > 999 && !isYear) || whole + minor === 0 || (scale === 2 && (minor < 10 || minor > MAX_MINOR));
    if (scale === 1) this.short ??= bytes.toString('latin1', start, end);
    else if (minor !== 25) this.long ??= bytes.toString('latin1', start, end);
    this.hasLong ||= scale === 2;
    const tenth = scale === 1 ? minor : minor / 10;
    if (whole > MAX_WHOLE || tenth === 0 || !Number.isInteger(tenth)) return;
    this.seen ??= new Uint8Array(10 * (MAX_WHOLE + 1));
    const at = whole * 10 + tenth;
    this.seen[at] = (this.seen[at] as number) | scale;
    if (this.seen[at] === 3) this.twins ??= `${whole}.${tenth}`;
  }

  /** Why the column of that name is no column of amounts. Undefined where it is, or where it reads back as written. */
  reason(name: string): string | undefined {
    if (this.ruledOut || !this.short || !this.hasLong) return undefined;
    const isNamed = VERSION_NAME.test(name);
    if (!isNamed && AMOUNT_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, '_'))) return undefined;
    if (this.twins) return `it has both ${this.twins} and ${this.twins}0, as versions do`;
    if (isNamed) return 'its name suggests version numbers';
    return this.long && !this.likeAmount
      ? `${this.short} beside ${this.long} may be a version, and would become ${this.short}0`
      : undefined;
  }
}
