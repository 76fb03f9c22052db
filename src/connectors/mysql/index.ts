import { databaseConnector } from '../../database/connector.js';
import { parseServer, type ServerAddress } from '../../spi/address.js';

const SETTINGS = [
  ...['ssl-mode', 'ssl-ca', 'ssl-cert', 'ssl-key', 'server-public-key-path', 'get-server-public-key'],
  ...['socket', 'connect-timeout', 'zero_dates'],
];

export const mysql = databaseConnector({
  name: 'mysql',
  title: 'MySQL',
  schemes: ['mysql://', 'mariadb://'],
  capabilities: { pooled: true, collations: true, privateSnapshots: true, schemasAreDatabases: true },
  parse: (text, side) => parseServer(text, 'mysql', side, SETTINGS),
  open: async (address: ServerAddress, server) => (await import('./database.js')).openDatabase(address, server),
  probes: async () => (await import('./probes.js')).probes,
});
