import { databaseConnector } from '../../database/connector.js';
import type { ServerAddress } from '../../spi/address.js';
import { parseLibpqAddress } from './address.js';

export const postgres = databaseConnector({
  name: 'postgres',
  title: 'PostgreSQL',
  schemes: ['postgres://', 'postgresql://'],
  capabilities: { pooled: true, inheritance: true, writesCsv: true, threadedWrites: true, readOnlyTransactions: true },
  parse: parseLibpqAddress,
  targetOptions: {},
  open: async (address: ServerAddress, server) => (await import('./database.js')).openDatabase(address, server),
  dialect: async () => (await import('./dialect.js')).dialect,
  probes: async () => (await import('./probes.js')).probes,
});
