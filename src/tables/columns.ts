import { type Column, findNamed } from '../core/columns.js';
import type { Shape } from '../core/connector.js';
import { BulkhaulError } from '../core/errors.js';
import type { TargetDialect } from '../statements/dialect.js';
import { showTable } from '../statements/quoting.js';
import type { Table } from './catalogue.js';

function refusal(problem: string, remedy: string): BulkhaulError {
  return new BulkhaulError(problem, { code: 'column_refused', side: 'target', remedy });
}

/** PostgreSQL would shorten a long name without a word. */
export function checkName(name: string, dialect: TargetDialect, flag: string): void {
  if (Buffer.byteLength(name) <= dialect.maxNameBytes && !name.includes('\0')) return;
  const problem = name.includes('\0') ? 'holds a NUL character' : `is longer than ${dialect.maxNameBytes} bytes`;
  throw new BulkhaulError(`The name ${JSON.stringify(name)} ${problem}, which ${dialect.name} does not allow`, {
    code: 'name_refused',
    side: 'target',
    remedy: `Give another with ${flag}`,
  });
}

/** The columns of a table that is to be created. */
export async function newColumns(shape: Shape, dialect: TargetDialect): Promise<Column[]> {
  const seen = new Map<string, string>();
  for (const { name } of shape.columns) {
    checkName(name, dialect, '--rename');
    const folded = dialect.ignoresCase ? name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : name;
    const twin = seen.get(folded);
    if (twin) throw refusal(`"${twin}" and "${name}" are one name to ${dialect.name}`, 'Change one with --rename');
    seen.set(folded, name);
  }
  const kept = shape.columns.map(
    ({ declared, custom }) => (shape.dialect === dialect.name && !custom && declared) || '',
  );
  const unbounded = shape.columns.flatMap(({ type }, at) => (!kept[at] && dialect.needsExtent(type) ? [at] : []));
  const extents = unbounded.length > 0 ? await shape.measure(unbounded) : [];
  return shape.columns.map(({ name, type, nullable }, position) => {
    const declared = kept[position] || dialect.declare(type, extents[unbounded.indexOf(position)]);
    return { name, nullable, declared, type: dialect.parseType(declared) };
  });
}

/** The columns of an existing table that take the source's, matched by name. */
export function matchColumns(source: Column[], table: Table): Column[] {
  const shown = showTable(table);
  const matched = source.map(({ name }) => {
    const column = findNamed(table.columns, name);
    if (!column) {
      throw refusal(`${shown} has no column "${name}"`, 'Add it, or use --rename, or leave it out with --columns');
    }
    if (column.fill === 'computed') {
      throw refusal(`${shown} computes column "${name}" itself`, 'Leave it out with --columns');
    }
    return column;
  });
  for (const column of table.columns) {
    const feeds = matched.filter((each) => each === column).length;
    if (feeds > 1) throw refusal(`Two source columns match "${column.name}" of ${shown}`, 'Change one with --rename');
    if (feeds === 0 && !column.nullable && column.fill === 'null') {
      throw refusal(
        `Column "${column.name}" of ${shown} is NOT NULL, and the source has no such column`,
        'Supply it with --rename or --sql, or give it a default',
      );
    }
  }
  return matched.map(({ fill: _, ...column }) => column);
}
