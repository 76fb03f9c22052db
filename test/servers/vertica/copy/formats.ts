import type { Session } from '../engine/session.js';
import { SqlError, syntaxError } from '../errors.js';
import { csvFormat } from '../flex/csv.js';
import { jsonFormat } from '../flex/json.js';
import { type Parcel, unpack } from '../remote/parcel.js';
import { conversion } from '../types/cast.js';
import { fitWidth, type Overflow, parseHex, parserFor, type Style } from '../types/text.js';
import { isBinary, type SqlType, typeName, type Value } from '../types/types.js';
import { DelimitedParser } from './delimited.js';
import type { Field, Format, Loader } from './loader.js';

const ZERO_DATE = /^0000-00-00/;

// Guess: `0x` is empty binary.
function fieldParser({ type, hex }: Field, style: Style, overflow: Overflow): (text: string) => Value {
  if (isBinary(type)) return (text) => fitWidth(hex ? parseHex(text) : text, type, overflow);
  const parse = parserFor(type, style, overflow);
  // COPY alone takes MySQL's zero date, and turns it into a real one.
  return type.kind === 'date' ? (text) => parse(ZERO_DATE.test(text) ? '0001-01-01 BC' : text) : parse;
}

/** COPY has its own words for the two commonest faults of a field. */
function reworded(error: unknown, text: string, { type }: Field): unknown {
  if (!(error instanceof SqlError)) return error;
  if (error.code === '22V02' && type.kind === 'int')
    return new SqlError(error.code, `Invalid integer format '${text}'`);
  if (error.code !== '22001') return error;
  const name = typeName(type).replace(/\b[a-z]/g, (letter) => letter.toUpperCase());
  return new SqlError(error.code, `The ${text.length}-byte value is too long for type ${name}`);
}

function delimitedFormat(session: Session, loader: Loader): Format {
  const { copy, fields } = loader;
  const { database, settings } = session;
  const parsers = fields.map((field) => {
    const parse = fieldParser(field, settings, copy.enforceLength ? 'refuse' : 'cut');
    return field.hex && database.has('empty-hex-is-null') ? (text: string) => parse(text) || null : parse;
  });
  const trims = database.has('trims-enclosed-whitespace');
  const nullsEmpty = database.has('quoted-empty-is-null');
  const alterEnclosed = (text: string) => {
    if (nullsEmpty && text === '') return null;
    return trims ? text.replace(/^[ \t]+|[ \t]+$/g, '') : text;
  };
  let records = 0;
  const parser = new DelimitedParser(copy.dialect, (record) => {
    if (++records <= copy.skip || record === '') return loader.skip();
    loader.record = record;
    const texts = parser.fields(record, alterEnclosed);
    if (texts.length > fields.length) return loader.reject('Too many columns found');
    if (texts.length < fields.length && !copy.trailingNulls) return loader.reject('Too few columns found');
    loader.offer(record.length, (i) => {
      const text = texts[i] ?? null;
      if (text === null) return null;
      try {
        return (parsers[i] as (text: string) => Value | null)(text);
      } catch (error) {
        throw reworded(error, text, fields[i] as Field);
      }
    });
  });
  return { push: (data) => parser.push(data.toString('latin1')), flush: () => parser.flush() };
}

function converter(from: SqlType, { name, type }: Field, style: Style): (value: Value) => Value {
  if (from.kind === 'unknown' || typeName(from) === typeName(type)) return (value) => value;
  const convert = conversion(from, type, style, 'cut');
  if (convert) return convert as (value: Value) => Value;
  throw new SqlError('42804', `Column "${name}" is of type ${type.kind} but expression is of type ${from.kind}`, 2631);
}

/**
 * Another cluster's rows load as those of a COPY without options: long strings are cut and misfits dropped.
 * Guess: into a narrower column, strings are cut and digits rounded silently. Other misfits, and NULL for NOT NULL,
 * only lower the count.
 */
function parcelFormat({ settings }: Session, loader: Loader): Format {
  const load = ({ types, columns }: Parcel) => {
    if (types.length !== loader.fields.length)
      throw syntaxError('The source and the target have different numbers of columns');
    const converters = loader.fields.map((field, i) => converter(types[i] as SqlType, field, settings));
    for (let row = 0; row < (columns[0]?.length ?? 0); row++) {
      loader.offer(0, (i) => {
        const value = columns[i]?.[row] ?? null;
        return value === null ? null : (converters[i] as (value: Value) => Value)(value);
      });
    }
  };
  let pending: Buffer = Buffer.alloc(0);
  return {
    push(data) {
      const { parcels, rest } = unpack(Buffer.concat([pending, data]));
      pending = rest;
      for (const parcel of parcels) load(parcel);
    },
    flush() {},
  };
}

export function openFormat(session: Session, loader: Loader): Format {
  const { from, parser } = loader.copy;
  if (parser?.name === 'fjsonparser') return jsonFormat(loader, parser, session.settings);
  if (parser) return csvFormat(loader, parser, session.settings, session.database.has('csv-keeps-empty-string'));
  if (from.kind === 'vertica' || from.kind === 'export') return parcelFormat(session, loader);
  return delimitedFormat(session, loader);
}
