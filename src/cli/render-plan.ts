import { type Column, typeName } from '../core/columns.js';
import type { Plan, Volume } from '../core/plan.js';
import { formatBytes, plural } from '../core/units.js';
import { printable, table } from './text.js';

function volumeText({ rows, bytes }: Volume): string {
  return rows === undefined || bytes === undefined ? 'unknown' : `about ${plural(rows, 'row')}, ${formatBytes(bytes)}`;
}

function splitText({ split, parallel }: Plan): string {
  if (split.kind === 'none') return 'one chunk';
  return `${plural(split.chunks.length, `${split.kind} chunk`)} by ${split.by.join(', ')}, ${parallel} at a time`;
}

function targetText({ target, load }: Plan): string {
  return load.table ? `${load.into} (${load.table.exists ? 'exists' : 'to be created'}) in ${target}` : load.into;
}

const describe = (column: Column) => [column.name, column.declared ?? typeName(column.type)];

export function renderPlan(plan: Plan): string {
  const { load, split } = plan;
  const choices = [
    ['Source', plan.source],
    ['Target', targetText(plan)],
    ['Mode', plan.mode],
    ['Volume', volumeText(plan.volume)],
    ['Method', `${load.method}: ${load.reason}`],
    ['Split', `${splitText(plan)}: ${split.reason}`],
  ];
  const columns = plan.columns.map((column, position) => {
    const to = load.columns[position] as Column;
    return [
      ...describe(column),
      '->',
      ...(load.table ? describe(to) : [to.name]),
      load.table && !to.nullable ? 'NOT NULL' : '',
    ];
  });
  const chunks = split.chunks.flatMap(({ index, predicate }) => (predicate ? [[String(index), predicate]] : []));
  const sections = [
    `Plan for ${printable(plan.name)}\n${table(choices, [], '  ')}`,
    `Columns\n${table(columns, [], '  ')}`,
    chunks.length > 0 && `Chunks\n${table(chunks, [0], '  ')}`,
    plan.warnings.map((warning) => `Warning: ${printable(warning)}\n`).join(''),
    'Dry run: nothing was written.\n',
  ];
  return sections.filter(Boolean).join('\n');
}
