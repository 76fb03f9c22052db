import { fold } from '../bytes.js';
import type { Format, Loader } from '../copy/loader.js';
import { SqlError } from '../errors.js';
import type { FlexParser } from '../sql/ast.js';
import type { Style } from '../types/text.js';
import { recordLoader } from './records.js';

function dialectOf({ parameters }: FlexParser) {
  const type = fold(String(parameters.type));
  const dialect = {
    delimiter: String(parameters.delimiter),
    quote: String(parameters.enclosed_by),
    escapeWith: String(parameters.escape || (type === 'traditional' ? '\\' : '"')),
    terminator: String(parameters.record_terminator || '\n').replace('\r\n', '\n'),
  };
  const characters = Object.values(dialect);
  const invalid = (message: string) => new SqlError('22023', `fcsvparser: ${message}`);
  if (type !== 'rfc4180' && type !== 'traditional') throw invalid('type must be rfc4180 or traditional');
  if (type === 'rfc4180' && characters.join('') !== ',""\n') throw invalid('the parameters of rfc4180 are fixed');
  if (type === 'traditional' && (new Set(characters).size < 4 || characters.some(({ length }) => length !== 1)))
    throw invalid('delimiter, enclosed_by, escape and record_terminator must be different single characters');
  return dialect;
}

/** Splits CSV into records. One with a stray or unclosed quote has no fields. */
function splitter(dialect: ReturnType<typeof dialectOf>, onRecord: (fields?: (string | null)[]) => void): Format {
  const { delimiter, quote, escapeWith, terminator } = dialect;
  let fields: (string | null)[] = [];
  let field = '';
  let state: 'bare' | 'quoted' | 'closed' = 'bare';
  let escaping = false;
  let valid = true;
  const endField = () => {
    fields.push(state === 'bare' && field === '' ? null : field);
    field = '';
    state = 'bare';
  };
  const endRecord = () => {
    if (state === 'bare') field = field.replace(/\r$/, '');
    if (state === 'quoted') valid = false;
    if (fields.length > 0 || field || state !== 'bare') endField();
    onRecord(valid ? fields : undefined);
    fields = [];
    valid = true;
  };
  const take = (character: string) => {
    if (escaping) {
      field += character;
      escaping = false;
    } else if (character === escapeWith && escapeWith !== quote) escaping = true;
    else if (state === 'quoted') {
      if (character === quote) state = 'closed';
      else field += character;
    } else if (character === delimiter) endField();
    else if (character === terminator) endRecord();
    else if (character === quote && (state === 'closed' ? escapeWith === quote : field === '')) {
      if (state === 'closed') field += quote;
      state = 'quoted';
    } else if (character === quote || (state === 'closed' && character !== '\r')) valid = false;
    else if (state === 'bare') field += character;
  };
  return {
    push(data) {
      for (const character of data.toString('latin1')) take(character);
    },
    flush() {
      if (fields.length > 0 || field || state !== 'bare') endRecord();
    },
  };
}

/**
 * FCSVPARSER. It cannot tell an empty string from NULL, but under a quirk.
 * `""` is NULL. Blanks around a value are trimmed, even inside quotes, unless trim=false. A delimiter other than the
 * comma is an error, unless type='traditional'.
 * Guess: without a header, fields fill an ordinary table by position, and are ucol0, ucol1 and so on in a flex table.
 */
export function csvFormat(loader: Loader, parser: FlexParser, style: Style, keepsEmpty: boolean): Format {
  const { header, header_names: given, trim } = parser.parameters;
  const dialect = dialectOf(parser);
  const load = recordLoader(loader, parser, style);
  const tidy = (text: string | null) => (trim ? text?.replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, '') : text) ?? '';
  const valueIn = (text: string | null) => (keepsEmpty && text === '' ? text : tidy(text) || null);
  const byPosition = loader.fields.some(({ isMap }) => isMap) ? [] : loader.fields.map(({ name }) => name);
  let names = given ? String(given).split(dialect.delimiter).map(tidy) : byPosition;
  let atHeader = header;
  return splitter(dialect, (fields) => {
    if (!fields) return loader.reject('Invalid CSV record');
    if (fields.length === 0) return loader.skip();
    if (!atHeader) return load(fields.map((text, i) => [names[i] ?? `ucol${i}`, valueIn(text)]));
    if (!given) names = fields.map(tidy);
    atHeader = false;
    loader.skip();
  });
}
