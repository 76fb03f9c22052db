import { existsSync } from 'node:fs';
import { hideSecrets, importOptional, targetError, usageError } from '../../core/errors.js';
import { databaseConnector } from '../../database/connector.js';
import { checkSettings, type LocalAddress } from '../../spi/address.js';
import { DUCKDB } from './file-view.js';

const SETTINGS = ['memory_limit', 'threads', 'temp_directory'];

export const duckdb = databaseConnector({
  name: 'duckdb',
  title: 'DuckDB',
  schemes: ['duckdb:'],
  capabilities: { embedded: true, readOnlyTransactions: true },
  parse(text, side) {
    const [, path = '', query] = /^\w+:(?:\/\/)?([^?]*)\??(.*)$/s.exec(text) ?? [];
    if (!path || (hideSecrets(path) !== path && !existsSync(path)))
      throw usageError(`The ${side} address names no DuckDB file`, 'Use duckdb:PATH');
    const [settings, shown] = [new URLSearchParams(query), `duckdb:${path}`];
    checkSettings(SETTINGS, settings, shown);
    return { kind: 'duckdb', scheme: 'duckdb:', path, settings: Object.fromEntries(settings), shown };
  },
  targetOptions: {},
  open: async (address: LocalAddress, server) =>
    (await importOptional(DUCKDB, () => import('./database.js'))).openDatabase(address, server),
  dialect: async () => (await import('./dialect.js')).dialect,
  async probes({ path, shown }: LocalAddress) {
    if (existsSync(path)) return (await import('./probes.js')).probes;
    // Opening it would create it.
    throw targetError('connect_failed', `Cannot open ${shown}: there is no such file`, 'Check the path');
  },
});
