import type { PlanView } from '../../src/service/views/run.js';
import { plural } from '../format.js';
import { Sheet } from './basics.js';

export const planLine = ({ mode, into, split }: PlanView) => `${mode} ${into}, ${plural(split.chunks, 'chunk')}`;

export function Plan({ source, target, into, mode, method, split, parallel, reasons, cursor, columns }: PlanView) {
  const by = split.by.length > 0 ? ` by ${split.kind} of ${split.by.join(', ')}` : '';
  const choices = {
    Source: source,
    Target: into === target ? into : `${into} in ${target}`,
    Mode: mode,
    ...(cursor && { Cursor: `from ${cursor.from ?? 'the start'} to ${cursor.to ?? 'nothing yet'}` }),
    Method: `${method}: ${reasons.method}`,
    Split: `${plural(split.chunks, 'chunk')}${by}, ${parallel} at a time: ${reasons.split}`,
    Snapshot: reasons.snapshot,
  };
  return (
    <>
      <dl>
        {Object.entries(choices).map(([term, text]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
      <details>
        <summary>{plural(columns.length, 'column')}</summary>
        <Sheet label={`Columns of ${into}`} headings={['Column', 'Type', 'Into', 'Its type']}>
          <tbody>
            {columns.map((column) => (
              <tr key={column.name}>
                <td>{column.name}</td>
                <td>{column.type}</td>
                <td>{column.into}</td>
                <td>{column.intoType}</td>
              </tr>
            ))}
          </tbody>
        </Sheet>
      </details>
    </>
  );
}
