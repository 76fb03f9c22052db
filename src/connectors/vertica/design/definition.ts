// A table's whole definition, and what a copy of it in another Vertica keeps.

import { findNamed } from '../../../core/columns.js';
import type { Copied } from '../../../database/sql/dialect.js';
import { quoteName, quoteTable, quoteText, sqlFile } from '../../../database/sql/quoting.js';
import type { Table } from '../../../database/table.js';
import { ifRefused } from '../../../database/wire/server-errors.js';
import type { Comment, Projection, TableForm, Warned } from '../../../spi/plan.js';
import type { SqlPart, TableDefinition } from '../../../spi/source.js';
import { readLayout, spelled } from '../layout.js';
import type { VerticaSession } from '../session.js';
import { readScript } from './script.js';

/** Older versions lack `child_object`, and have comments only on the columns of projections. */
async function readComments(session: VerticaSession, table: Table): Promise<{ comments: Comment[]; left: string[] }> {
  const { fields, rows } = await session.run(
    sqlFile('vertica/comments.sql', { schema: table.schema, name: table.name }),
  );
  const [comments, left]: [Comment[], string[]] = [[], []];
  for (const row of rows) {
    const [type, name, child, text] = ['object_type', 'object_name', 'child_object', 'comment'].map(
      (wanted) => row[fields.findIndex((field) => field.name === wanted)] ?? '',
    ) as [string, string, string, string];
    const path = child ? `${name}.${child}` : name;
    const column = path.startsWith(`${table.name}.`) && findNamed(table.columns, path.slice(table.name.length + 1));
    if (type === 'TABLE' && path === table.name) comments.push({ text });
    else if (type === 'COLUMN' && column) comments.push({ column: column.name, text });
    else if (name === table.name || path.startsWith(`${table.name}_super`)) left.push(`the comment on ${path}`);
  }
  return { comments, left };
}

export async function readDefinition(session: VerticaSession, table: Table): Promise<TableDefinition> {
  const script = await session
    .query(`SELECT EXPORT_OBJECTS('', ${quoteText(quoteTable(table))}, false)`)
    .catch(ifRefused);
  const scripted = readScript(script?.join('\n') ?? '', table);
  const { comments, left } = (await readComments(session, table).catch(ifRefused)) ?? {
    comments: [],
    left: ['any comment'],
  };
  const unseen = /\bTABLE\b/.test(String(script))
    ? []
    : ['any projection, default or other constraint, which the user may not export'];
  return { ...(await readLayout(session, table)), ...scripted, comments, left: [...scripted.left, ...left, ...unseen] };
}

const columnsIn = (parts: SqlPart[] = []) => parts.flatMap((part) => (typeof part === 'string' ? [] : part.column));

export function formOf(definition: TableDefinition, { columnFor, versioned, listed }: Copied): Warned<TableForm> {
  const { key, keyEnforced, keyName = 'C_PRIMARY', partitioning, references } = definition;
  const left = [...definition.left, ...(listed ? [] : references.map(({ name }) => `the foreign key ${name}`))];
  const renamed = (name: string) => columnFor(name)?.name ?? name;
  /** What is `exact` depends on the values and types that the columns had. */
  function kept(what: string, names: string[], exact: boolean): boolean {
    const missing = names.find((name) => !columnFor(name) || (exact && columnFor(name)?.changed));
    if (missing) left.push(`${what}, because column "${missing}" is ${columnFor(missing) ? 'changed' : 'not copied'}`);
    return !missing;
  }

  function projectionOf(projection: Projection<SqlPart[]>): Projection<string>[] {
    const { name, suffix, columns, orderBy, segmentation } = projection;
    const copied = columns.filter((column) => columnFor(column.name));
    const needed = copied.length > 0 ? [...orderBy.slice(0, 1), ...columnsIn(segmentation)] : orderBy;
    // One that a first load made by itself is no loss.
    if (projection.origin === 'L' && !needed.every(columnFor)) return [];
    if (!kept(`the projection ${name ?? suffix}`, needed, false)) return [];
    const own = copied.map((each) => ({
      name: renamed(each.name),
      encoding: columnFor(each.name)?.changed ? undefined : each.encoding,
    }));
    return [
      {
        ...projection,
        columns: own,
        orderBy: orderBy.filter(columnFor).map(renamed),
        segmentation: segmentation && spelled(segmentation, renamed),
      },
    ];
  }

  // A key has many rows where its versions are kept.
  const keyed = key.length > 0 && !versioned && kept('the primary key', key, false);
  const partitioned = partitioning.length > 0 && kept('the partitioning', columnsIn(partitioning), true);
  const projections = definition.projections.flatMap(projectionOf);
  const defaults = definition.defaults.flatMap(({ column, sql }) => {
    const what = `the default of "${column}"`;
    const action = `ALTER COLUMN ${quoteName(renamed(column))} SET DEFAULT ${spelled(sql, renamed)}`;
    return columnFor(column) && kept(what, [column, ...columnsIn(sql)], true) ? { what, action } : [];
  });
  const constraints = definition.constraints.flatMap(({ name, unique, sql }) => {
    const [what, action] = [`the constraint ${name}`, `ADD CONSTRAINT ${quoteName(name)} ${spelled(sql, renamed)}`];
    return !(unique && versioned) && kept(what, columnsIn(sql), !unique) ? { what, action } : [];
  });
  const comments = definition.comments.flatMap(({ column, text }) =>
    column === undefined ? { text } : columnFor(column) ? { column: renamed(column), text } : [],
  );
  return {
    // An enabled key would make parallel loads wait for each other.
    constraint: keyed
      ? `CONSTRAINT ${quoteName(keyName)} PRIMARY KEY (${key.map(renamed).map(quoteName).join(', ')}) DISABLED`
      : undefined,
    finishing: keyed && keyEnforced ? `ALTER CONSTRAINT ${quoteName(keyName)} ENABLED` : undefined,
    clause: partitioned ? `PARTITION BY ${spelled(partitioning, renamed)}` : undefined,
    ...{ projections, additions: [...defaults, ...constraints], comments },
    warnings: left.map((what) => `The new table does not get ${what}.`),
  };
}
