// What is registered. The engine finds every implementation here, and `app/registry.ts` says which there are.

import { existsSync, statSync } from 'node:fs';
import { usageError } from '../core/errors.js';
import { replaceVariables, resolveVariable } from '../core/variables.js';
import { type Address, fromEnvironment, identityOf, type LocalAddress } from './address.js';
import type { Connector } from './connector.js';
import type { Executor } from './executor.js';
import type { Format } from './format.js';
import type { Mode } from './mode.js';
import type { OptionSet } from './option.js';
import type { Transform } from './transform.js';

export interface Roles {
  connectors: Connector[];
  modes: Mode[];
  transforms: Transform[];
  formats: Format[];
  executors: Executor[];
}

export const registry: Roles = { connectors: [], modes: [], transforms: [], formats: [], executors: [] };

/** What is registered later comes first, so it may stand before the built-in roles. */
export function register(roles: { [Role in keyof Roles]?: Readonly<Roles[Role]> }): void {
  for (const [role, added] of Object.entries(roles)) (registry[role as keyof Roles] as unknown[]).unshift(...added);
}

/** All that any of these declares. */
export const optionsAmong = (roles: ({ options?: OptionSet } | undefined)[]): OptionSet =>
  Object.assign({}, ...roles.map((role) => role?.options));

export const connectorOf = ({ kind }: Address) => registry.connectors.find(({ name }) => name === kind) as Connector;

export const capabilitiesOf = (address: Address) => connectorOf(address).capabilities;

/** On this machine or in a store. */
export const isFiles = (address: Address): address is LocalAddress => !!capabilitiesOf(address).files;

/** A source that can be read only once. */
export function isPipe(source: Address): boolean {
  const found = isFiles(source) && statSync(source.path, { throwIfNoEntry: false });
  return identityOf(source) === '-' || (!!found && !found.isFile() && !found.isDirectory());
}

/** The connector whose scheme the text starts with. */
export function connectorFor(text: string): Connector | undefined {
  return registry.connectors.find(({ schemes }) => schemes.some((scheme) => text.toLowerCase().startsWith(scheme)));
}

/** No error here repeats the address, which may hold a password in a place where we cannot recognise it. */
export function parseAddress(given: string, side: 'source' | 'target'): Address {
  const text = fromEnvironment(given);
  const connector = connectorFor(text);
  if (connector) return connector.parse(text, side);
  const shown = registry.connectors.filter(({ target, capabilities }) => target || !capabilities.files);
  const forms = `Start it with ${shown.flatMap(({ schemes }) => schemes[0] ?? []).join(', ')}, or name a file`;
  const scheme = /^([a-z][a-z\d+.-]*):\/\//i.exec(text)?.[1]?.toLowerCase();
  if (scheme) throw usageError(`The ${side} address has the unknown scheme ${scheme}://`, forms);
  if (/:\/\/|:[^\\].*@|password=|pwd=/i.test(text) && !existsSync(text))
    throw usageError(`The ${side} is neither a file nor a valid address`, forms);
  return (registry.connectors.find(({ schemes }) => schemes.length === 0) as Connector).parse(text, side);
}

/** Tells whether a position of an address lies in a URL's user, password or settings. */
export function encodedIn(text: string): (at: number) => boolean {
  const isUrl = /^\w+:\/\//.test(text) && !connectorFor(text)?.capabilities.files;
  const loginEnd = text.replace(/\$\{[^}]*\}/g, (whole) => ' '.repeat(whole.length)).indexOf('@');
  return (at) => isUrl && (at < loginEnd || /\?.*=$/.test(text.slice(0, at)));
}

/** A value in a URL's user, password or settings is percent-encoded, so that it may hold any character. */
export function substituteAddress(text: string): string {
  const encoded = encodedIn(text);
  return replaceVariables(text, (variable) => {
    if (encoded(variable.at)) return encodeURIComponent(resolveVariable(variable));
    // The default may be a whole address, with variables of its own.
    const { name, fallback } = variable;
    return fallback !== undefined && !process.env[name] ? substituteAddress(fallback) : resolveVariable(variable);
  });
}

/** For a name that was parsed or stored. One that is no longer registered has no traits. */
export const modeNamed = (name: string) => (registry.modes.find((mode) => mode.name === name) ?? { name }) as Mode;
