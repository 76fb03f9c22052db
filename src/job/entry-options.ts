import { isAbsolute, join, resolve, sep } from 'node:path';
import { usageError } from '../core/errors.js';
import { readTextFile } from '../core/text-files.js';
import { escapeBraces } from '../core/variables.js';
import type { Option } from '../spi/option.js';
import { connectorFor } from '../spi/registry.js';
import { SQL_OPTIONS } from '../spi/secret-variables.js';
import { isNull, type Path, SET, type YamlMapping, type YamlValue } from './document.js';
import type { JobVariables } from './variables.js';

/** A key's value, with where it was written. */
export interface Written {
  value: YamlValue;
  path: Path;
}

export type Located = Map<string, Written>;

export interface JobScope {
  variables: JobVariables;
  /** The job file's. */
  folder: string;
  /** Where the command was given. */
  workingFolder: string;
}

export const locate = (mapping: YamlMapping, path: Path): Located =>
  new Map(Object.entries(mapping).map(([key, value]) => [key, { value, path: [...path, key] }]));

export function truth(value: YamlValue, key: string, variables: JobVariables): boolean {
  const text = typeof value === 'string' ? variables.value(value) : '';
  if (!/^(true|false|yes|no|on|off)$/i.test(text)) throw usageError(`${key} must be true or false`);
  return /^(true|yes|on)$/i.test(text);
}

/** A path starts from the job file's folder, unless it was given on the command line. */
function folderOf({ value, path }: Written, { variables, folder, workingFolder }: JobScope): string {
  return path[0] === SET || variables.startsWithGiven(String(value)) ? workingFolder : folder;
}

function anchored(address: string, folder: string): string {
  const [, opening, fallback, rest] = /^(\$\{\w+:-)([^{}]+)(\}.*)$/s.exec(address) ?? [];
  if (fallback && !address.includes('://')) return opening + anchored(fallback, folder) + rest;
  const scheme = connectorFor(address)?.schemes.find((each) => each.endsWith(':')) ?? '';
  const path = address.slice(scheme.length);
  if (isAbsolute(path) || /^(\$\{|env:|:memory:|-$|\/\/)|:\/\//.test(path)) return address;
  return scheme + join(folder.replaceAll('${', '$$${'), sep, path);
}

/** The text of `sql_file`, as if it stood under `sql`. */
export function queryIn(written: Written, scope: JobScope): Written {
  const { value, path } = written;
  if (typeof value !== 'string' || !value) throw usageError('sql_file must be one path');
  return { value: readTextFile(resolve(folderOf(written, scope), scope.variables.value(value))), path };
}

export function optionValue(
  key: string,
  { name, heading, pair, negated = false, value: operand }: Option & { name: string; negated?: boolean },
  written: Written,
  scope: JobScope,
): unknown {
  const [{ value }, { variables }, folder] = [written, scope, folderOf(written, scope)];
  if (heading && !operand) return truth(value, key, variables) !== negated;
  // The environment's variables are put in where it is used, so that their secrets are never stored.
  if (typeof value === 'string' && (key === 'source' || key === 'target'))
    return anchored(variables.address(value), key === 'target' ? escapeBraces(folder) : folder);
  if (typeof value === 'string' && key === 'rejects_dir') return anchored(variables.value(value), escapeBraces(folder));
  const exposure = SQL_OPTIONS.includes(name) ? 'sql' : 'stored';
  const filled = (item: YamlValue) => (typeof item === 'string' ? variables.value(item, exposure) : item);
  if (typeof value === 'string') return filled(value);
  if (Array.isArray(value)) return value.map(filled);
  const pairs = Object.entries(value);
  if (pair) return pairs.map(([column, item]) => pair(column, String(filled(item))));
  return Object.fromEntries(pairs.map(([column, item]) => [column, isNull(item) ? null : filled(item)]));
}

/** Every text in a value, be that one, a list or a mapping. */
export const textsIn = (value: YamlValue): string[] =>
  typeof value === 'string' ? [value] : Object.values(value).flatMap(textsIn);
