import { BACKSLASH, BOM, COMMA, CR, LF, QUOTE } from '../../csv/bytes.js';
import { CsvError } from '../../csv/parser.js';

const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY, SPACE, TAB] = Buffer.from('{}[] \t');
/** The most that a flex table's row can be made to hold. */
const MAX_BYTES = 32e6;
const FORMS = 'Give an array of objects, or one object after another';

export interface JsonDocument {
  bytes: Buffer;
  line: number;
}

/** Finds where each object of a JSON array or of JSON Lines starts and ends, without reading its values. */
export class DocumentScanner {
  private line = 1;
  private firstLine = 1;
  private held: Buffer[] = [];
  private heldBytes = 0;
  private position = 0;
  private depth = 0;
  private inArray = false;
  private inString = false;
  private escaped = false;

  scan(piece: Buffer): JsonDocument[] {
    const found: JsonDocument[] = [];
    let start = 0;
    for (let at = 0; at < piece.length; at++, this.position++) {
      const byte = piece[at] as number;
      if (this.inString) {
        if (byte === LF) throw new CsvError(this.line, 'a string is not closed on its line', 'Correct the JSON');
        this.inString = this.escaped || byte !== QUOTE;
        this.escaped = !this.escaped && byte === BACKSLASH;
      } else if (byte === LF) {
        this.line++;
      } else if (byte === OPEN_OBJECT) {
        if (this.depth++ === 0) [start, this.firstLine] = [at, this.line];
      } else if (this.depth === 0) {
        this.between(byte);
      } else if (byte === QUOTE) {
        this.inString = true;
      } else if (byte === CLOSE_OBJECT && --this.depth === 0) {
        const bytes = Buffer.concat([...this.held.splice(0), piece.subarray(start, at + 1)]);
        this.heldBytes = 0;
        found.push({ bytes, line: this.firstLine });
      }
    }
    if (this.depth > 0) this.hold(piece.subarray(start));
    return found;
  }

  end(): void {
    const remedy = 'Check that the file is whole';
    if (this.depth > 0) throw new CsvError(this.firstLine, 'an object is never closed', remedy);
    if (this.inArray) throw new CsvError(this.line, 'the array is never closed', remedy);
  }

  private between(byte: number): void {
    if (byte === (this.inArray ? CLOSE_ARRAY : OPEN_ARRAY)) this.inArray = !this.inArray;
    else if (![SPACE, TAB, CR, COMMA, BOM[this.position]].includes(byte)) {
      const utf16 = byte === 0 || (this.position === 0 && byte >= 0xfe);
      if (utf16) throw new CsvError(this.line, 'the text is not UTF-8', 'Give --encoding, such as utf-16le');
      throw new CsvError(this.line, 'there is something other than a JSON object here', FORMS);
    }
  }

  private hold(bytes: Buffer): void {
    this.held.push(bytes);
    this.heldBytes += bytes.length;
    if (this.heldBytes > MAX_BYTES) throw new CsvError(this.firstLine, 'an object goes on for over 32 MB', FORMS);
  }
}
