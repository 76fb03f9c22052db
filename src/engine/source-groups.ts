// Which tables of a run read one source, and which entries before them write to it.

import { existsSync, realpathSync } from 'node:fs';
import { isDatabase, openDatabaseAt } from '../database/connector.js';
import { withSession } from '../database/database.js';
import type { Instance } from '../database/source/snapshot.js';
import { type Address, identityOf } from '../spi/address.js';
import { capabilitiesOf, connectorOf } from '../spi/registry.js';
import type { Entry, TableSpec } from './table-spec.js';

const isInMemory = (address: Address) => 'path' in address && address.path.startsWith(':memory:');

/** Whether it reads a database, and wants the same moment as the others that do. */
function takesPart({ placement, options, addresses: { source } }: TableSpec): boolean {
  if (placement.exec || placement.step || !isDatabase(connectorOf(source)) || isInMemory(source)) return false;
  return options.snapshot !== 'none' && options.snapshotScope !== 'table';
}

const loginOf = (address: Address) =>
  `${identityOf(address)} ${'user' in address ? (address.settings.user ?? address.user) : ''}`;

/** Undefined where it cannot be reached, or does not exist yet. */
async function ask(address: Address, { options }: TableSpec, signal: AbortSignal): Promise<Instance | undefined> {
  if (!('host' in address)) return existsSync(address.path) ? { id: realpathSync(address.path) } : undefined;
  if (capabilitiesOf(address).privateSnapshots) return { id: `${loginOf(address)} ${address.settings.socket}` };
  try {
    const database = await openDatabaseAt({ address, options }, 'source');
    const { identify } = database;
    const asking = identify ? withSession(database, signal, identify) : Promise.resolve({ id: identityOf(address) });
    return await asking.finally(() => database.close?.());
  } catch {
    return undefined;
  }
}

/** Two addresses may lead to one database, which only the server can tell. */
async function instancesOf(uses: [Address, TableSpec][], signal: AbortSignal) {
  const distinct = new Map(uses.map((use) => [loginOf(use[0]), use]));
  const instances = new Map<string, Instance | undefined>();
  for (const [login, [address, spec]] of distinct) {
    const alone = [...distinct.values()].filter(([{ kind }]) => kind === address.kind).length === 1;
    instances.set(login, alone ? { id: login } : await ask(address, spec, signal));
  }
  return (address: Address) => instances.get(loginOf(address));
}

export interface SourceGroup {
  /** The same for tables that are to see one moment. */
  key: string;
  /** Whether any entry of the run writes to the source. Known only of an embedded database, which is opened accordingly. */
  written: boolean;
}

/** By position. Tables share a moment if they read one database, after the same entries that write to it. */
export async function sourceGroupsOf(entries: Entry[], signal: AbortSignal): Promise<(SourceGroup | undefined)[]> {
  const specs = entries.map(({ spec }) => spec);
  const readers = specs.filter(takesPart);
  const earlier = new Set(readers.flatMap(({ placement }) => placement.after ?? []));
  const writers = specs.filter(
    ({ addresses: { target } }, position) =>
      readers.some(({ addresses }) => addresses.source.kind === target.kind) &&
      (earlier.has(position) || capabilitiesOf(target).embedded),
  );
  const instanceOf = await instancesOf(
    [
      ...readers.map((spec): [Address, TableSpec] => [spec.addresses.source, spec]),
      ...writers.map((spec): [Address, TableSpec] => [spec.addresses.target, spec]),
    ],
    signal,
  );
  function writes({ addresses: { target } }: TableSpec, source: Address): boolean {
    if (target.kind !== source.kind) return false;
    const [to, from] = [instanceOf(target), instanceOf(source)];
    // In doubt, a later moment is the lesser harm: an earlier one would miss what the entry wrote.
    if (!to || !from) return !from || 'host' in source;
    return to.id === from.id || (!!from.standby && to.lineage === from.lineage);
  }
  return specs.map((spec) => {
    if (!takesPart(spec)) return undefined;
    const { source } = spec.addresses;
    const after = (spec.placement.after ?? []).filter((position) => {
      const other = specs[position] as TableSpec;
      return !other.placement.assertion && writes(other, source);
    });
    return {
      key: JSON.stringify([source.kind, instanceOf(source)?.id ?? identityOf(source), after.toSorted()]),
      written: !!capabilitiesOf(source).embedded && writers.some((other) => writes(other, source)),
    };
  });
}
