import { fold } from '../bytes.js';
import { SqlError, unsupported } from '../errors.js';
import type { Copy, CopyColumn, CopySource, Dialect } from './ast.js';
import type { Cursor } from './cursor.js';
import { parseExpression } from './parse-expression.js';
import { parseFlexParser } from './parse-flex.js';
import { parseRemoteTable } from './parse-remote.js';
import { parseType } from './parse-type.js';

const NOT_SIMULATED = ['bzip', 'lzo', 'zstd', 'trim'];

export function parseCopy(cursor: Cursor): Copy {
  const copy: Copy = {
    kind: 'copy',
    table: cursor.name(),
    columns: cursor.at('(') ? cursor.parenthesized(() => cursor.list(() => parseColumn(cursor))) : undefined,
    from: parseSource(cursor),
    dialect: { delimiter: '|', terminator: '\n', escape: '\\', nullMarker: '' },
    skip: 0,
  };
  if (copy.from.kind === 'vertica') {
    if (copy.columns?.some(({ filler }) => filler)) throw new SqlError('0A000', 'COPY FROM VERTICA cannot use FILLER');
    copy.method = cursor.acceptAny('auto', 'direct', 'trickle');
    if (cursor.accept('stream name')) copy.streamName = cursor.take('string');
    return { ...copy, noCommit: cursor.accept('no commit') };
  }
  cursor.accept('with');
  let delimited = false;
  for (;;) {
    if (parseDialectOption(cursor, copy.dialect)) delimited = true;
    else if (!parseLoadOption(cursor, copy)) break;
  }
  if (copy.parser && (delimited || copy.skip || copy.trailingNulls))
    throw new SqlError('0A000', `Options of the default parser cannot be used with ${copy.parser.name}`);
  const feature = cursor.acceptAny(...NOT_SIMULATED);
  if (feature) throw unsupported(`COPY with ${feature.toUpperCase()}`);
  copy.noCommit = cursor.accept('no commit');
  if (copy.rejectedFile ?? copy.exceptionsFile) checkRejectFiles(copy);

  const { delimiter, enclosure, escape: escapeWith, terminator } = copy.dialect;
  const special = [delimiter, enclosure, escapeWith, terminator].filter((character) => character !== undefined);
  if (new Set(special).size < special.length) {
    throw new SqlError(
      '22023',
      'DELIMITER, ENCLOSED BY, ESCAPE AS and RECORD TERMINATOR can not be the same value',
      3169,
    );
  }
  return copy;
}

function checkRejectFiles({ from, returnRejected }: Copy): void {
  if (from.kind !== 'stdin' && from.kind !== 'localFiles') throw unsupported('files of rejects on the server');
  if (returnRejected)
    throw new SqlError(
      '0A000',
      'COPY LOCAL does not support rejected row numbers with exceptions or rejected data options',
    );
}

function parseSource(cursor: Cursor): CopySource {
  const isGzip = () => cursor.acceptAny('gzip', 'uncompressed') === 'gzip';
  cursor.expect('from');
  if (cursor.accept('local stdin')) return { kind: 'stdin', gzip: isGzip() };
  if (cursor.accept('vertica')) return { kind: 'vertica', ...parseRemoteTable(cursor) };
  if (cursor.accept('export')) return { kind: 'export' };
  if (cursor.accept('stdin')) return { kind: 'plainStdin', gzip: isGzip() };
  if (cursor.accept('local'))
    return { kind: 'localFiles', patterns: cursor.list(() => cursor.take('string')), gzip: isGzip() };
  const files = cursor.list(() => {
    const pattern = cursor.take('string');
    cursor.accept('on any node');
    return { pattern, gzip: isGzip() };
  });
  return { kind: 'files', files };
}

function parseColumn(cursor: Cursor): CopyColumn {
  const column: CopyColumn = { name: cursor.identifier() };
  if (cursor.accept('as')) return { ...column, expression: parseExpression(cursor) };
  if (cursor.accept('filler')) column.filler = parseType(cursor);
  if (cursor.accept('format')) {
    column.hex = fold(cursor.take('string')) === 'hex';
    if (!column.hex) throw unsupported("a column FORMAT other than 'hex'");
  }
  return column;
}

function character(cursor: Cursor, option: string, filler: string): string {
  cursor.accept(filler);
  const text = cursor.take('string');
  if (text.length === 1 && text < '\x80' && (text !== '\0' || option === 'DELIMITER')) return text;
  throw new SqlError('22023', `COPY ${option} must be a single ASCII character`);
}

function parseDialectOption(cursor: Cursor, dialect: Dialect): boolean {
  if (cursor.accept('delimiter')) dialect.delimiter = character(cursor, 'DELIMITER', 'as');
  else if (cursor.accept('enclosed')) dialect.enclosure = character(cursor, 'ENCLOSED BY', 'by');
  else if (cursor.accept('escape')) dialect.escape = character(cursor, 'ESCAPE AS', 'as');
  else if (cursor.accept('no escape')) dialect.escape = undefined;
  else if (cursor.accept('record terminator')) dialect.terminator = character(cursor, 'RECORD TERMINATOR', 'as');
  else if (cursor.acceptAny('null as', 'null')) dialect.nullMarker = cursor.take('string');
  else return false;
  return true;
}

function parseLoadOption(cursor: Cursor, copy: Copy): boolean {
  const method = copy.method ? undefined : cursor.acceptAny('auto', 'direct', 'trickle');
  if (method) copy.method = method;
  else if (cursor.accept('trailing nullcols')) copy.trailingNulls = true;
  else if (cursor.accept('parser')) copy.parser = parseFlexParser(cursor);
  else if (cursor.accept('skip')) copy.skip = cursor.integer();
  else if (cursor.accept('rejectmax')) copy.rejectMax = cursor.integer();
  else if (cursor.accept('enforcelength')) copy.enforceLength = true;
  else if (cursor.accept('abort on error')) copy.abortOnError = true;
  else if (cursor.accept('returnrejected')) copy.returnRejected = true;
  else if (cursor.accept('rejected data as table')) throw unsupported('COPY with a table of rejects');
  else if (cursor.accept('rejected data')) copy.rejectedFile = cursor.take('string');
  else if (cursor.accept('exceptions')) copy.exceptionsFile = cursor.take('string');
  else if (cursor.accept('stream name')) copy.streamName = cursor.take('string');
  else return false;
  return true;
}
