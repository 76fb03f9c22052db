// `${NAME}` stands for an environment variable, and `$${` for those two characters.
import { usageError } from './errors.js';

const VARIABLE = /\$(\$?)\{(\w+)\}/g;

function variable(name: string): string {
  const value = process.env[name];
  if (!value) throw usageError(`The environment variable ${name} is not set`, 'Export it');
  return value;
}

const variablesIn = (text: string) =>
  [...text.matchAll(VARIABLE)].flatMap(([, escaped, name]) => (escaped ? [] : String(name)));

/** `spell` may encode a value for the place where it stands. */
export function substitute(text: string, spell = (value: string, _at: number) => value): string {
  return text.replace(VARIABLE, (whole, escaped, name, at) => (escaped ? whole.slice(1) : spell(variable(name), at)));
}

/** A value in a URL's user, password or settings is percent-encoded, so that it may hold any character. */
export function substituteAddress(text: string): string {
  const [scheme = ''] = /^(?!s3:|azure:)\w+:\/\//.exec(text) ?? [];
  const loginEnd = text.indexOf('@');
  const encoded = (at: number) => scheme && (at < loginEnd || /\?.*=$/.test(text.slice(0, at)));
  return substitute(text, (value, at) => (encoded(at) ? encodeURIComponent(value) : value));
}

/** Whether an address can be stored as it is written, because every secret in it comes from a variable. */
export function isSafeTemplate(text: string): boolean {
  const written = text.replace(VARIABLE, '');
  return variablesIn(text).length > 0 && !/:\/\/[^/:]*:[^@]+@|(pass|pwd|secret|token)[^=&]*=[^&]/i.test(written);
}

/** For errors that may quote text into which variables were put. */
export function hideVariables(message: string, template: string): string {
  return variablesIn(template).reduce((rest, name) => rest.replaceAll(variable(name), `\${${name}}`), message);
}
