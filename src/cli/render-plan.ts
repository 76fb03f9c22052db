import { type Column, typeName } from '../core/columns.js';
import { formatBytes, formatCount, plural } from '../core/units.js';
import { orderClause, spreadClause } from '../database/target/form.js';
import { keyClause } from '../database/target/new-table.js';
import { isFlat } from '../database/target/staging/work-tables.js';
import type { Increment } from '../spi/cursor.js';
import type { Chunk, Plan, TableForm, Volume } from '../spi/plan.js';
import { modeNamed } from '../spi/registry.js';
import { describeSchemaChange } from './render-summary.js';
import { printable, table } from './text.js';

function volumeText({ rows, bytes }: Volume): string {
  if (bytes === undefined) return 'unknown';
  return `about ${rows === undefined ? '' : `${plural(rows, 'row')}, `}${formatBytes(bytes)}`;
}

function splitText({ split, parallel }: Plan): string {
  if (split.kind === 'none') return 'one chunk';
  if (split.kind === 'files') return `${plural(split.chunks.length, 'chunk')}, ${parallel} at a time`;
  return `${plural(split.chunks.length, `${split.kind} chunk`)} by ${split.by.join(', ')}, ${parallel} at a time`;
}

function cursorText({ from = 'the start', next = 'nothing yet', reason, column, rule }: Increment): string {
  if (rule && !column) return `none; ${reason}`;
  return `from ${from} to ${next}${reason ? `: ${reason}` : ''}`;
}

function targetText({ target, write }: Plan): string {
  return write.table ? `${write.into} (${write.table.exists ? 'exists' : 'to be created'}) in ${target}` : write.into;
}

function stagingText({ volume: { bytes }, write }: Plan): string {
  if (write.unstaged) return 'none: rows are written as they are read';
  const size = bytes === undefined ? 'as much as the rows take' : `about ${formatBytes(bytes)} before any compression`;
  return write.table?.exists && (write.table.publishing?.by ?? 'dml') === 'dml'
    ? `${size}, and as much again during the publish`
    : size;
}

const BAR_WIDTH = 20;
const MAX_PREDICATE = 200;

function filesText({ files = [] }: Chunk): string {
  return files.map(({ name, range }) => (range ? `${name} from line ${range.line}` : name)).join(', ');
}

function chunkRows(chunks: Chunk[]): string[][] {
  const most = chunks.reduce((largest, { rows = 0 }) => Math.max(largest, rows), 1);
  return chunks
    .map((chunk) => ({ ...chunk, predicate: chunk.predicate ?? (chunks.length > 1 ? filesText(chunk) : '') }))
    .filter(({ predicate }) => predicate)
    .map(({ index, rows, predicate = '' }) => [
      String(index),
      rows === undefined ? '?' : formatCount(rows),
      '█'.repeat(Math.ceil((BAR_WIDTH * (rows ?? 0)) / most)),
      predicate.length > MAX_PREDICATE ? `${predicate.slice(0, MAX_PREDICATE)}… (--json has it all)` : predicate,
    ]);
}

function describe({ name, declared, type, notation, hashed }: Column): string[] {
  if (hashed) return [name, 'hashed'];
  const written =
    notation && ('dates' in notation ? `dates as ${notation.dates.order}` : `decimals after "${notation.decimal}"`);
  return [name, written ?? declared ?? typeName(type)];
}

function keptRows({ constraint, finishing, layout, clause, key: own, ...more }: TableForm = {}): string[][] {
  const key = finishing ? constraint?.replace(/DISABLED$/, 'ENABLED') : constraint;
  const projections = (more.projections ?? []).map(
    ({ name, suffix, orderBy, segmentation }) =>
      `the projection ${name ?? suffix}: ${orderClause(orderBy)}${spreadClause(segmentation)}`,
  );
  const comments = more.comments?.length ? plural(more.comments.length, 'comment') : undefined;
  const kept = [key, ...projections, ...(more.additions ?? []).map(({ what }) => what), comments];
  const rows = [
    ...kept.map((what) => ['Keeps', what]),
    ['Key', own && keyClause(own)],
    ['Layout', layout],
    ['Partitions', clause],
  ];
  return rows.filter((row): row is string[] => !!row[1]);
}

export function renderPlan(plan: Plan): string {
  const { write, split } = plan;
  const { publishing, exists } = write.table ?? {};
  const choices = [
    ['Source', plan.source],
    ['Target', targetText(plan)],
    ['Mode', plan.mode],
    ...(plan.increment ? [['Cursor', cursorText(plan.increment)]] : []),
    ...(modeNamed(plan.mode).replaces === 'slice' ? [['Slice', write.table?.covered ?? '']] : []),
    ['Volume', volumeText(plan.volume)],
    ['Method', `${write.method}: ${write.reason}`],
    ['Split', `${splitText(plan)}: ${split.reason}`],
    ['Snapshot', plan.snapshot.reason],
    ['Staging', stagingText(plan)],
    ...(publishing && (exists || isFlat(plan)) ? [['Publish', `${publishing.by}: ${publishing.reason}`]] : []),
    ...keptRows(write.table?.form),
    ...(write.table?.schemaChanges ?? []).map((change) => ['Alters', describeSchemaChange(change)]),
  ];
  const columns = [...plan.columns, ...(plan.added ?? [])].map((column, position) => {
    const to = write.columns[position] as Column;
    return [
      ...describe(column),
      '->',
      ...(write.table ? describe(to) : [to.name]),
      write.table && !to.nullable ? 'NOT NULL' : '',
    ];
  });
  const chunks = chunkRows(split.chunks);
  const sections = [
    `Plan for ${printable(plan.name)}\n${table(choices, [], '  ')}`,
    plan.recognised && `Recognised, with the option that overrides each\n${table(plan.recognised, [], '  ')}`,
    `Columns\n${table(columns, [], '  ')}`,
    chunks.length > 0 && `Chunks, with their estimated rows\n${table(chunks, [0, 1], '  ')}`,
    plan.warnings.map((warning) => `Warning: ${printable(warning)}\n`).join(''),
    'Dry run: nothing was written.\n',
  ];
  return sections.filter(Boolean).join('\n');
}
