// Row access and masking policies, and the two commands that tell a reader of them.
// EXPLAIN shows a row access policy as DynamicSecureView with "NAME (+ RowAccessPolicy)", and DESCRIBE TABLE shows a
// mask under `policy name`. Vendor: Understanding row access policies, DESCRIBE TABLE.
import { compileError, exists, invalidIdentifier, missing } from './errors.js';
import { writtenDefault } from './information-schema.js';
import { type Execution, report, type Session, samePath, status, type Table } from './session.js';
import { quote, type Result } from './store.js';
import { type Cursor, is, isName, split, type Token, token } from './tokens.js';
import { Translator } from './translate.js';
import { declaredName, readType } from './types.js';

export interface Policy {
  path: string[];
  parameters: string[];
  body: Token[];
}

/** A policy with the columns that are its arguments. A mask's first is the one that it masks. */
export interface Attached {
  policy: Policy;
  columns: string[];
  masks: boolean;
}

export async function createPolicy(cursor: Cursor, session: Session): Promise<Result> {
  const path = session.qualify(cursor.name());
  if (session.account.policies.some((other) => samePath(other.path, path))) throw exists(path.join('.'));
  cursor.expect('AS');
  const parameters = split(cursor.next('group').inner).map(([name]) => name.text);
  cursor.expect('RETURNS');
  readType(cursor);
  cursor.expect('- >');
  session.account.policies.push({ path, parameters, body: cursor.until() });
  return status();
}

/** What follows ADD ROW ACCESS POLICY, or for a mask, MODIFY COLUMN. */
export function attachPolicy(cursor: Cursor, session: Session, table: Table, masks: boolean): void {
  const columns = masks ? [cursor.identifier()] : [];
  if (masks) cursor.expect('SET MASKING POLICY');
  const path = session.qualify(cursor.name());
  const policy = session.account.policies.find((each) => samePath(each.path, path));
  if (!policy) throw missing('Policy', path.join('.'));
  if (!masks && cursor.expect('ON')) columns.push(...split(cursor.next('group').inner).map(([name]) => name.text));
  const unknown = columns.find((name) => !table.columns.some((column) => column.name === name));
  if (unknown) throw invalidIdentifier(unknown);
  if (columns.length !== policy.parameters.length)
    throw compileError('003554', '22023', 'Wrong number of policy arguments');
  table.policies = [...(table.policies ?? []), { policy, columns, masks }];
}

const filterOf = ({ policies = [] }: Table) => policies.find(({ masks }) => !masks);
const maskOf = ({ policies = [] }: Table, name: string) =>
  policies.find(({ masks, columns }) => masks && columns[0] === name);

/** The table's rows as its policies show them. */
export function underPolicies(session: Session, table: Table): string {
  if (!table.policies) return session.view(table);
  const applied = ({ policy, columns }: Attached) => {
    const bind = (t: Token): Token => {
      const column = isName(t) && columns[policy.parameters.indexOf(t.text)];
      return column ? token('quoted', column) : t.kind === 'group' ? { ...t, inner: t.inner.map(bind) } : t;
    };
    return new Translator(session).sql(policy.body.map(bind));
  };
  const list = table.columns.map(
    ({ name }) => `${maskOf(table, name) ? applied(maskOf(table, name)) : quote(name)} AS ${quote(name)}`,
  );
  return `(SELECT ${list} FROM ${session.view(table)} WHERE ${filterOf(table) ? applied(filterOf(table)) : 'true'})`;
}

export async function describeTable(cursor: Cursor, { session }: Execution): Promise<Result> {
  const table = session.get('Table', cursor.name());
  cursor.end();
  const headings = ['name', 'type', 'kind', 'null?', 'default', 'policy name'];
  const rows = table.columns.map(({ name, type, nullable, collation, identity, default: fallback }) => [
    name,
    declaredName(type) + (collation ? ` COLLATE '${collation}'` : ''),
    'COLUMN',
    nullable ? 'Y' : 'N',
    // Guess: an identity shows under `default`.
    identity ? 'IDENTITY START 1 INCREMENT 1 NOORDER' : writtenDefault(fallback),
    maskOf(table, name)?.policy.path.join('.'),
  ]);
  return report(headings, rows);
}

const flat = (tokens: Token[]): Token[] => tokens.flatMap((t) => (t.kind === 'group' ? flat(t.inner) : t));
const spell = (name: string) => (/^[A-Z_][A-Z\d_$]*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`);

/** Only the steps that read a table. */
export async function explain(cursor: Cursor, { session }: Execution): Promise<Result> {
  cursor.accept('USING TABULAR');
  const [query, translator] = [cursor.until(), new Translator(session)];
  translator.query(query);
  const words = flat(query);
  const all = words.some((t, at) => is(t, '*') && is(words[at - 1], 'SELECT', '.'));
  const steps = translator.tables.map((table) => {
    if (filterOf(table)) return ['DynamicSecureView', `"${table.path[2]} (+ RowAccessPolicy)"`];
    const read = table.columns.filter(({ name }) => all || words.some((t) => isName(t) && t.text === name));
    return ['TableScan', table.path.map(spell).join('.'), read.map(({ name }) => spell(name)).join(', ')];
  });
  return report(['operation', 'objects', 'expressions'], [['GlobalStats'], ['Result'], ...steps]);
}
