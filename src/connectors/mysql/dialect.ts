import type { Column } from '../../core/columns.js';
import type { Dialect } from '../../statements/dialect.js';
import { hasClause } from '../../statements/user-sql.js';

const tokens =
  /#[^\n]*|--\s[^\n]*|\/\*(?!M?!)[\s\S]*?\*\/|'(?:[^'\\]|\\[\s\S]|'')*'|"(?:[^"\\]|\\[\s\S]|"")*"|`[^`]*(?:``[^`]*)*`|[\p{L}\d_$]+|\S/gu;

const quote = (name: string) => `\`${name.replaceAll('`', '``')}\``;

/** What a backslash means in a string depends on `sql_mode`, so such a string is written in hex. */
export function quoteString(text: string): string {
  const plain = !text.includes('\\') && !text.includes('\0');
  return plain ? `'${text.replaceAll("'", "''")}'` : `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;
}

function selected({ name, type, declared = '' }: Column): string {
  // FLOAT prints six digits, and DOUBLE(M,D) prints D decimals. An unadorned DOUBLE prints all that it has.
  if (type.kind === 'float') return `${quote(name)} * 1e0`;
  return /^(bit|year)|zerofill/.test(declared) && type.kind !== 'text' ? `${quote(name)} + 0` : quote(name);
}

export const dialect: Dialect = {
  name: 'MySQL',
  tokens,
  ignoresCase: false,
  keepsSubqueryOrder: true,
  // The ORDER BY of a subquery is dropped unless there is a LIMIT too.
  keepOrder: (query) => (hasClause(query, 'limit', { tokens }) ? query : `${query} LIMIT 18446744073709551615`),
  quote,
  literal(text, { type: { kind } }) {
    if (kind === 'binary') return `X'${text}'`;
    if (kind === 'timestamptz') return quoteString(text.replace(/\+00$/, ''));
    return ['integer', 'decimal', 'float', 'boolean'].includes(kind) ? text : quoteString(text);
  },
  // IS NULL is also true of the zero date in a NOT NULL column.
  isNull: (expression) => `${expression} <=> NULL`,
  random: 'RAND()',
  selectList: (columns) => columns.map(selected).join(', '),
  hashBucket(keys, buckets) {
    // A CRC's low bits follow those of its input, which would leave some chunks empty.
    const text = `CONCAT_WS(',', ${keys.map((key) => `CAST(${key} AS BINARY)`).join(', ')})`;
    return `COALESCE(CRC32(MD5(${text})), 0) % ${buckets}`;
  },
  extent: ({ name, type }) => [
    `MAX(OCTET_LENGTH(${type.kind === 'binary' ? quote(name) : `CONVERT(${quote(name)} USING utf8mb4)`}))`,
  ],
};
