import type { ComponentChildren } from 'preact';
import type { RunDetail } from '../../src/service/views/run.js';
import { count, duration, plural, unlessZero } from '../format.js';
import { rejectsHref, useOpened, useRemembered } from '../navigation.js';
import { Badge, Sheet } from './basics.js';
import { Steady } from './steady.js';
import { type RunTable, stateOf, TableDetails } from './table-details.js';

/** The least trouble first. */
const STATES = ['succeeded', 'waiting', 'running', 'publishing', 'skipped', 'cancelled', 'interrupted', 'failed'];

const troubleOf = (table: RunTable) =>
  8 * STATES.indexOf(stateOf(table)) +
  4 * Math.sign(table.rowsRejected) +
  2 * Math.sign(table.warnings.length) +
  Math.sign(table.schemaChanges.length);

/** Until a table is published, its counts are not facts. */
const change = (key: 'rowsInserted' | 'rowsUpdated' | 'rowsDeleted') => (table: RunTable) =>
  (table.published && table[key]) || 0;

const FIGURES: Record<string, (table: RunTable) => number> = {
  Duration: ({ status, seconds }) => (status === 'running' ? 0 : seconds),
  Inserted: change('rowsInserted'),
  Updated: change('rowsUpdated'),
  Deleted: change('rowsDeleted'),
  Rejected: ({ rowsRejected }) => rowsRejected,
  'Schema changes': ({ schemaChanges }) => schemaChanges.length,
  'Failed checks': ({ error }) => Number(error?.code === 'check_failed'),
};

/** As a first click sorts: names from A, and anything else from the most. */
function compare(column: string, a: RunTable, b: RunTable): number {
  const measure = FIGURES[column] ?? troubleOf;
  return column === 'Table' ? a.name.localeCompare(b.name) : measure(b) - measure(a);
}

function cellOf(column: string, run: string, table: RunTable): ComponentChildren {
  const value = FIGURES[column]?.(table) ?? 0;
  if (column === 'Duration') return value > 0 && duration(value);
  if (column !== 'Rejected' || !table.hasRejects) return unlessZero(value);
  return (
    <a href={rejectsHref(run, table.position)} aria-label={`${plural(value, 'rejected row')} of ${table.name}`}>
      {count(value)}
      {table.mayHaveMoreRejects && '+'}
    </a>
  );
}

/** The line under a table's row, where there is something that should need no click. */
function noteOf({ status, error, warnings }: RunTable): ComponentChildren {
  if (status === 'failed') return <p class="why">{error?.message}</p>;
  return (
    warnings.length > 0 && (
      <p class="caution">
        {warnings.at(-1)}
        {warnings.length > 1 && ` And ${plural(warnings.length - 1, 'more warning')}.`}
      </p>
    )
  );
}

export function RunTables({ detail: { run, job }, tables }: { detail: RunDetail; tables: RunTable[] }) {
  const [[sortedBy, direction], setSort] = useRemembered<[string, number]>('sort', ['Status', 1]);
  const [isOpen, toggle] = useOpened('opened');
  const columns = ['Table', 'Status', ...Object.keys(FIGURES)];
  const headings = columns.map((column) => {
    const order = direction > 0 === (column === 'Table') ? 'ascending' : 'descending';
    return (
      <th key={column} class={FIGURES[column] && 'number'} aria-sort={column === sortedBy ? order : undefined}>
        <button type="button" class="plain" onClick={() => setSort([column, column === sortedBy ? -direction : 1])}>
          {column}
        </button>
      </th>
    );
  });
  return (
    <Steady>
      <Sheet label="Tables of the run" headings={headings}>
        {tables
          .toSorted((a, b) => direction * compare(sortedBy, a, b))
          .map((table) => {
            const { position, name, rowsRead, plan } = table;
            const [state, note] = [stateOf(table), noteOf(table)];
            return (
              <tbody key={position} class="entry">
                <tr>
                  <th scope="row">
                    <button
                      type="button"
                      class="plain fold"
                      aria-expanded={isOpen(position)}
                      onClick={() => toggle(position)}
                    >
                      {name}
                    </button>
                  </th>
                  <td>
                    <Badge status={state} />
                    {state === 'running' && plan && (
                      <small>
                        {' '}
                        {count(rowsRead)}
                        {!!plan.estimatedRows && ` of about ${count(plan.estimatedRows)}`} read
                      </small>
                    )}
                  </td>
                  {Object.keys(FIGURES).map((column) => (
                    <td key={column} class="number">
                      {cellOf(column, run, table)}
                    </td>
                  ))}
                </tr>
                {note && (
                  <tr class="under">
                    <td colSpan={columns.length}>
                      <div class="pinned">{note}</div>
                    </td>
                  </tr>
                )}
                {isOpen(position) && (
                  <tr class="under">
                    <td colSpan={columns.length}>
                      <div class="pinned">
                        <TableDetails job={job} table={table} />
                      </div>
                    </td>
                  </tr>
                )}
              </tbody>
            );
          })}
      </Sheet>
    </Steady>
  );
}
