import { fold } from '../bytes.js';
import { SqlError, unsupported } from '../errors.js';
import type { FlexParser } from './ast.js';
import type { Cursor } from './cursor.js';

const COMMON = {
  omit_empty_keys: false,
  record_terminator: '',
  reject_on_duplicate: false,
  reject_on_empty_key: false,
  reject_on_materialized_type_error: false,
};

const DEFAULTS = {
  fjsonparser: { ...COMMON, flatten_maps: true, flatten_arrays: false },
  fcsvparser: {
    ...COMMON,
    type: 'rfc4180',
    delimiter: ',',
    enclosed_by: '"',
    escape: '',
    header: true,
    header_names: '',
    trim: true,
  },
};

function parseValue(cursor: Cursor, name: string, usual: string | boolean): string | boolean {
  if (typeof usual === 'string') return cursor.take('string');
  const { text } = cursor.next();
  if (!/^(true|false|t|f|1|0)$/i.test(text)) throw new SqlError('22023', `Parameter ${name} must be true or false`);
  return /^[t1]/i.test(text);
}

export function parseFlexParser(cursor: Cursor): FlexParser {
  cursor.accept('public .');
  const name = cursor.acceptAny('fjsonparser', 'fcsvparser');
  if (!name) throw unsupported(`the parser ${cursor.identifier()}`);
  const parameters: FlexParser['parameters'] = { ...DEFAULTS[name] };
  const parseParameter = () => {
    const key = fold(cursor.label());
    if (!Object.hasOwn(parameters, key)) throw new SqlError('22023', `Parameter ${key} is not known to ${name}`);
    cursor.expect('=');
    parameters[key] = parseValue(cursor, key, parameters[key] as string | boolean);
  };
  if (!cursor.accept('( )')) cursor.parenthesized(() => cursor.list(parseParameter));
  return { name, parameters };
}
