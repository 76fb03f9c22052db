import { type InitOptions, type InitResult, init } from '../app/init.js';
import { plural } from '../core/units.js';
import type { Presentation } from './exit.js';
import { show } from './inspect-command.js';
import { printable } from './text.js';

function render({ file, tables, variables }: InitResult): string {
  const first =
    variables.length > 0 ? `It holds no secret, so export ${variables.join(' and ')}. Then` : 'Read it, then';
  return `Wrote ${printable(file)}, with ${plural(tables.length, 'table')}.\n${first} try: bulkhaul run ${printable(file)} --dry-run`;
}

export function initCommand({ json, logLevel: _, ...options }: InitOptions & Presentation): Promise<number> {
  return show(json, (signal) => init(options, { signal }), render);
}
