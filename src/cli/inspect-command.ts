// The commands that only look at a source.

import { type Ddl, type DdlOptions, ddl } from '../app/ddl.js';
import { type Preview, type PreviewOptions, preview } from '../app/preview.js';
import { EXIT, interruptSignal, type Presentation, printFailure } from './exit.js';
import { printable, table } from './text.js';

const WIDEST = 40;

/** NULL is bare, so a text that could be taken for it, or for nothing, is quoted. */
function cell(value: string | null): string {
  if (value === null) return 'NULL';
  const short = value.length > WIDEST ? `${value.slice(0, WIDEST)}…` : value;
  return /^(NULL|)$|^[\s"]|\s$/.test(value) ? JSON.stringify(short) : short;
}

export async function show<Result extends { warnings: string[] }>(
  json: boolean | undefined,
  work: (signal: AbortSignal) => Promise<Result>,
  render: (result: Result) => string,
): Promise<number> {
  const signal = interruptSignal();
  try {
    const result = await work(signal);
    for (const warning of result.warnings) console.error(`warning: ${printable(warning)}`);
    console.log(json ? JSON.stringify({ status: 'succeeded', error: null, ...result }, null, 2) : render(result));
    return EXIT.done;
  } catch (thrown) {
    return signal.aborted ? EXIT.interrupted : printFailure(thrown, json);
  }
}

export function ddlCommand({ json, logLevel: _, ...options }: DdlOptions & Presentation): Promise<number> {
  const render = ({ statements }: Ddl) => statements.map((sql) => `${sql};`).join('\n\n');
  return show(json, (signal) => ddl(options, signal), render);
}

export function previewCommand({ json, logLevel: _, ...options }: PreviewOptions & Presentation): Promise<number> {
  function render({ columns, rows }: Preview): string {
    const head = [columns.map(({ name }) => name), columns.map(({ type, declared }) => declared ?? type)];
    return table([...head, ...rows.map((row) => row.map(cell))]).trimEnd();
  }
  return show(json, (signal) => preview(options, { signal }), render);
}
