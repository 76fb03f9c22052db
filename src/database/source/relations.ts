// Which tables and views a selection reads. It goes by the names in the SQL, so it may find too many.

import { unquote } from '../../core/column-names.js';
import type { QualifiedName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import { sqlFile } from '../sql/quoting.js';
import type { Part } from './snapshot.js';

export interface Relation extends QualifiedName {
  /** Only a view has one. It is empty where the user may not see it. */
  definition?: string | undefined;
}

const NAME = /"(?:[^"]|"")*"|`[^`]*`|[\p{L}_][\p{L}\d_$]*/gu;
const DOTTED = new RegExp(`'[^']*'|(?:${NAME.source})(?:\\s*\\.\\s*(?:${NAME.source}))*`, 'gu');

/** `kind` is the folder of the database's catalogue queries. */
export async function listRelations(session: Session, kind: string, what: 'tables' | 'views'): Promise<Relation[]> {
  return (await session.query(sqlFile(`${kind}/${what}.sql`))).map(([schema, name, definition]) => ({
    schema: String(schema),
    name: String(name),
    definition: what === 'views' ? (definition ?? '') : undefined,
  }));
}

function namedIn(sql: string, known: Relation[]): Relation[] {
  const bare = (part: string) => unquote(part.replace(/^`(.*)`$/s, '$1')).toLowerCase();
  const names = new Set(
    (sql.match(DOTTED) ?? [])
      .filter((text) => !text.startsWith("'"))
      // The first of three parts may be a namespace, which the catalogue has as part of the schema's name.
      .flatMap((text) => [-2, -3].map((from) => (text.match(NAME) ?? []).slice(from).map(bare).join('.'))),
  );
  return known.filter(({ schema, name }) => [name, `${schema}.${name}`].some((each) => names.has(each.toLowerCase())));
}

/** Whether a part may read anything but its own table. */
export function readsOthers({ selection: { query, where }, table }: Part): boolean {
  return !table || table.isView || /\bselect\b/i.test(where ?? '') || (query?.match(/\bselect\b/gi)?.length ?? 0) > 1;
}

/** Those of `known` that it reads, through views too. */
export function relationsOf({ selection: { from, where } }: Part, known: Relation[]): Relation[] {
  const found = new Set(namedIn(`${from}\n${where ?? ''}`, known));
  for (const { definition } of found) for (const inner of namedIn(definition ?? '', known)) found.add(inner);
  return [...found];
}
