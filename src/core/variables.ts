// `${NAME}` stands for a variable, `${NAME:-text}` for it or else that text, and `$${` for `${`.
import { hideSecrets, usageError } from './errors.js';

/** What follows `${` in anything that is meant as a variable. JSON and array literals start otherwise. */
const OPENING = /\$(\$?)\{(?=\w+(?:\}|:-)|\s*[!#]?[A-Za-z_}])/g;

/** The values that a run was given, which come before the environment's. */
export type RunVariables = Record<string, string>;

export const variableNamed = (name: string, own: RunVariables = {}) =>
  Object.hasOwn(own, name) ? own[name] : process.env[name];

/** Text as a template must spell it. */
export const asWritten = (text: string) => text.replace(OPENING, '$$$&');

interface Variable {
  name: string;
  /** It may hold variables itself. */
  fallback: string | undefined;
  at: number;
}

function closingBrace(text: string, from: number): number {
  for (let at = from, depth = 1; at < text.length; at++) {
    depth += Number(text[at] === '{') - Number(text[at] === '}');
    if (depth === 0) return at;
  }
  return -1;
}

/** With `literal` the result is a template again: that is given the text between the variables as it is written. */
export function replaceVariables(
  text: string,
  replace: (variable: Variable) => string,
  literal?: (written: string) => string,
): string {
  const between = literal ?? String;
  let [result, done] = ['', 0];
  for (const { 0: opening, 1: escaped, index: at } of text.matchAll(OPENING)) {
    if (at < done) continue;
    const [start, end] = [at + opening.length, closingBrace(text, at + opening.length)];
    const [, name, fallback] = (end >= 0 && /^(\w+|date[+-]\d{1,5}d)(?::-(.*))?$/s.exec(text.slice(start, end))) || [];
    // A dollar-quoted string of SQL's, such as $${a,b}$$.
    if (!name && end >= 0 && /^\$\w*\$/.test(text.slice(end + 1))) continue;
    if (!name && !escaped) {
      if (/^date\W/.test(text.slice(start)))
        throw usageError(`The date is written \${date}, or with days to add, as \${date-7d} or \${date+1d}`);
      // The text may be part of a password, so it is not repeated.
      throw usageError(
        `The text has a \${ that starts neither \${NAME} nor \${NAME:-default}`,
        `Write $\${ for a literal \${`,
      );
    }
    result += between(text.slice(done, at) + (!escaped ? '' : literal ? opening : '${'));
    if (!escaped) result += replace({ name: String(name), fallback, at });
    done = escaped ? start : end + 1;
  }
  return result + between(text.slice(done));
}

export function resolveVariable({ name, fallback }: Variable, own?: RunVariables): string {
  const value = variableNamed(name, own);
  if (value) return value;
  if (fallback === undefined) throw usageError(`The environment variable ${name} is not set`, 'Export it');
  return substitute(fallback, own);
}

export function substitute(text: string, own?: RunVariables): string {
  return replaceVariables(text, (variable) => resolveVariable(variable, own));
}

/** Whether an address can be stored as it is written, because every secret in it comes from a variable. */
export function isSafeTemplate(text: string): boolean {
  let variables = 0;
  const written = (part: string): string =>
    replaceVariables(part, ({ fallback = '' }) => {
      variables++;
      return written(fallback);
    });
  return !/:\/\/[^/:]*:[^@]+@|(pass|pwd|secret|token)[^=&]*=[^&]/i.test(written(text)) && variables > 0;
}

/** Whether a secret is written in the address itself, so that it must not be stored. */
export const hasTypedSecret = (address: string) => hideSecrets(address) !== address && !isSafeTemplate(address);

/** The values of a template's variables, by name. */
export function valuesIn(
  template: string,
  own?: RunVariables,
  values = new Map<string, string>(),
): Map<string, string> {
  replaceVariables(template, ({ name, fallback = '' }) => {
    const value = variableNamed(name, own);
    if (value) values.set(name, value);
    else valuesIn(fallback, own, values);
    return '';
  });
  return values;
}

/** In the name of a target, `{table}` and `{schema}` stand for those of a pattern's table, and `{{}` for a brace. */
const TOKEN = /\{\{\}|\{[^}]*\}/g;
const BRACE = '{{}';

export const escapeBraces = (text: string) => text.replaceAll('{', BRACE);

/** In the path of a file target, these stand for the run and for its date. */
export const RUN_TOKENS = ['{yyyy}', '{MM}', '{dd}', '{run}'];

export const runTokenIn = (text: string) => text.match(TOKEN)?.find((token) => RUN_TOKENS.includes(token));

/**
 * The name that the text spells, with the tokens that have `values` filled in. Any other token is refused, since it
 * would become a folder or table of that name.
 */
export function withoutTokens(
  text: string,
  what: string,
  ofPattern: boolean,
  values: Record<string, string | undefined> = {},
): string {
  return text.replace(TOKEN, (token) => {
    const value = token === BRACE ? '{' : values[token];
    if (value) return value;
    const known = token === '{table}' || token === '{schema}';
    if (known && ofPattern) return token;
    const problem = `${what} holds ${token}, which ${known ? 'needs a pattern in --table' : 'is not a placeholder that can be used there'}`;
    throw usageError(problem, `Write the value or a variable in its place, or ${BRACE} for a literal brace`);
  });
}

/** Leaves variables alone, and gives text that `withoutTokens` takes. */
export function fillTokens(text: string, values: { table: string; schema: string }): string {
  return text.replace(/\{\{\}|(?<!\$)\{(table|schema)\}/g, (token, name?: 'table' | 'schema') =>
    name ? escapeBraces(values[name]) : token,
  );
}

/** Within double quotes, a star is a star. */
export const isPattern = (table: string | undefined) => /[*?]/.test(table?.replace(/"[^"]*"/g, '') ?? '');
