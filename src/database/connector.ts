import type { Side } from '../core/errors.js';
import type { Address } from '../spi/address.js';
import type { Connector, Opening, SourceOpening } from '../spi/connector.js';
import type { Declaring, OptionSet } from '../spi/option.js';
import type { Options } from '../spi/options.js';
import { connectorOf } from '../spi/registry.js';
import type { Source } from '../spi/source.js';
import type { Target } from '../spi/target.js';
import type { SourceDatabase, TargetDatabase } from './database.js';
import { tableSourceOptions, tableTargetOptions } from './options.js';
import type { Probe } from './probes/probe.js';
import { TableSource } from './source/table-source.js';
import type { TargetDialect } from './sql/dialect.js';
import { TableTarget } from './target/table-target.js';
import type { Server } from './wire/server-errors.js';

/** A SQL database. It supplies a `Database`, and this folder makes a source and a target of that. */
export interface DatabaseConnector extends Connector {
  /** Loads the driver, and connects to nothing yet. Where the connector has a target, it gives a `TargetDatabase`. */
  open(address: Address, server: Server, options: Options): Promise<SourceDatabase>;
  /** For `ddl`, which has no server. Absent where it cannot be a target. */
  dialect?(): Promise<TargetDialect>;
  /** For `doctor`: a probe for each thing that we assume of it. */
  probes(address: Address): Promise<Probe<never>[]>;
}

export const isDatabase = (connector: Connector): connector is DatabaseConnector => 'probes' in connector;

/** `more` overrides what follows from the side. A source's sessions run SQL that the user wrote. */
export function openDatabaseAt(
  { address, options, warn, pool, run }: Omit<Opening, 'signal'>,
  side: Side,
  more?: Partial<Server>,
) {
  const { timeout, enableRowSecurity, dryRun } = options;
  const usual = { runsUsersSql: side === 'source', writes: side === 'target' && !dryRun };
  const server = {
    shown: address.shown,
    side,
    timeoutMs: timeout * 1000,
    enableRowSecurity,
    warn,
    run,
    ...usual,
    ...more,
  };
  const connector = connectorOf(address) as DatabaseConnector;
  return connector.open(address, connector.capabilities.pooled ? { ...server, pool } : server, options);
}

async function openTableSource(opening: SourceOpening): Promise<Source> {
  const { address, options, signal, local = false, raw, like } = opening;
  const database = await openDatabaseAt(
    opening,
    'source',
    raw || like ? { runsUsersSql: !!like?.locale, ...like } : {},
  );
  if (!raw) return new TableSource(database, options, signal, { address, local });
  return new (await import('./source/raw/raw-source.js')).RawSource(database as TargetDatabase, options, signal);
}

async function openTableTarget(opening: Opening): Promise<Target> {
  return new TableTarget((await openDatabaseAt(opening, 'target')) as TargetDatabase, opening.options, opening.signal);
}

type None = Record<never, never>;

/** It is a target if it has `targetOptions`: those that it takes beside the options of every table. */
export function databaseConnector<Either extends OptionSet = None, Own extends OptionSet = None>({
  targetOptions,
  ...own
}: Omit<DatabaseConnector, 'source' | 'target'> & { options?: Either; targetOptions?: Own }): Connector &
  Declaring<Either & Own & typeof tableSourceOptions & typeof tableTargetOptions> {
  const target = targetOptions && { options: { ...tableTargetOptions, ...targetOptions }, open: openTableTarget };
  return { ...own, source: { options: tableSourceOptions, open: openTableSource }, ...(target && { target }) };
}
