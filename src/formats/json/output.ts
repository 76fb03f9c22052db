import type { Column } from '../../core/columns.js';
import { ByteSink, COMMA, LF, writeText } from '../../csv/bytes.js';
import { CsvError } from '../../csv/errors.js';
import { EXPORT_AGAIN, type InputFile } from '../../files/input-file.js';
import { segmentOptions } from '../../files/options.js';
import { checkNames, inferredColumns } from '../../files/staging/output-columns.js';
import { compressorFor, countLines, textEncoder } from '../../files/staging/text-encoder.js';
import { BATCH_BYTES, type Batch } from '../../spi/batch.js';
import type { FormatOutput } from '../../spi/format.js';
import type { SourceDescription } from '../../spi/source.js';
import { jsonFormatter } from './lines.js';
import { DocumentScanner, type JsonDocument, membersOf, syntaxFault } from './scanner.js';

function writeRecord(sink: ByteSink, document: JsonDocument, keys: string[]): void {
  const members = syntaxFault(document) ? [] : membersOf(document.bytes.toString());
  if (members.length !== keys.length || members.some(([key], at) => key !== keys[at]))
    throw new CsvError(document.line, 'the line is not an object of the expected keys', EXPORT_AGAIN);
  for (const [at, [, json]] of members.entries()) {
    if (json !== 'null') writeText(sink, json.startsWith('"') ? JSON.parse(json) : json);
    sink.byte(at === keys.length - 1 ? LF : COMMA);
  }
}

async function* readLines(file: InputFile, columns: Column[], signal: AbortSignal): AsyncGenerator<Batch> {
  const keys = columns.map(({ name }) => JSON.stringify(name));
  const scanner = new DocumentScanner({ bytes: Infinity, recovers: false });
  const sink = new ByteSink(2 * BATCH_BYTES);
  const lines: number[] = [];
  const take = () => ({ bytes: sink.take(), rows: lines.length, origin: { file: file.shown, lines: lines.splice(0) } });
  try {
    for await (const piece of file.read(signal)) {
      for (const document of scanner.scan(piece)) {
        writeRecord(sink, document, keys);
        lines.push(document.line);
      }
      if (sink.length >= BATCH_BYTES) yield take();
    }
    scanner.end();
    if (lines.length > 0) yield take();
  } catch (error) {
    throw file.explain(error);
  }
}

/** What is nested must be JSON, and a reader would keep one value of a repeated key. */
export async function jsonColumns(incoming: SourceDescription, sized: boolean): Promise<Column[]> {
  const columns = await inferredColumns(incoming, sized);
  return columns.map((column) =>
    column.type.kind === 'json' ? { ...column, type: { kind: 'json', parsed: true } } : column,
  );
}

export const jsonOutput: FormatOutput<InputFile> = {
  options: segmentOptions,

  async columns(incoming, { file }) {
    checkNames(incoming.columns, 'JSON Lines');
    return jsonColumns(incoming, file === undefined);
  },

  encoder: (columns, form) =>
    textEncoder('jsonl', jsonFormatter(columns, form.file === undefined), compressorFor(form)),
  read: (file, columns, _form, signal) => readLines(file, columns, signal),
  count: (path, _form, signal) => countLines(path, signal),
};
