import { fold } from '../bytes.js';
import { SqlError } from '../errors.js';
import { typeName } from '../types/types.js';
import type { Expression, Name } from './ast.js';
import { isReserved } from './cursor.js';

export const spellIdentifier = (name: string) =>
  /^[A-Za-z_]\w*$/.test(name) && !isReserved(name) ? name : `"${name.replaceAll('"', '""')}"`;

export const spellName = ({ schema, name }: Name) =>
  (schema === undefined ? [name] : [schema, name]).map(spellIdentifier).join('.');

export const spellString = (text: string) => `'${text.replaceAll("'", "''")}'`;

/** An expression over a table as the catalogue shows it, with each column qualified by its table's present name. */
export function spellExpression(node: Expression, table: string): string {
  const spell = (child: Expression) => spellExpression(child, table);
  switch (node.kind) {
    case 'null':
      return 'NULL';
    case 'boolean':
      return String(node.value);
    case 'number':
      return node.text;
    case 'string':
      return spellString(node.text);
    case 'hex':
      return `X'${node.text}'`;
    case 'column':
      return spellName({ schema: table, name: node.name });
    case 'not':
      return `(NOT ${spell(node.operand)})`;
    case 'negate':
      return `(- ${spell(node.operand)})`;
    case 'logic':
      return `(${node.operands.map(spell).join(` ${node.operator.toUpperCase()} `)})`;
    case 'binary':
      return `(${spell(node.left)} ${node.operator} ${spell(node.right)})`;
    case 'is':
      return `(${spell(node.operand)} IS ${node.test.toUpperCase()})`;
    case 'like':
      return `(${spell(node.operand)} ${node.ignoreCase ? 'ILIKE' : 'LIKE'} ${spell(node.pattern)} ESCAPE ${spellString(node.escapeWith)})`;
    case 'inList':
      return `(${spell(node.operand)} IN (${node.list.map(spell).join(', ')}))`;
    case 'case': {
      const branches = node.branches.map(({ when, result }) => `WHEN ${spell(when)} THEN ${spell(result)}`);
      return `CASE ${branches.join(' ')} ELSE ${spell(node.otherwise)} END`;
    }
    case 'cast':
      return `(${spell(node.operand)})::${typeName(node.type)}`;
    case 'call':
      return `${fold(node.name)}(${node.args.map(spell).join(', ')})`;
    default:
      throw new SqlError('0A000', 'Subqueries are not allowed in PARTITION BY expressions');
  }
}
