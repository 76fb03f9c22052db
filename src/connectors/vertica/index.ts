import { databaseConnector } from '../../database/connector.js';
import { parseServer, type ServerAddress } from '../../spi/address.js';
import { verticaOptions } from './options.js';

const SETTINGS = [
  ...['tlsmode', 'tls_mode', 'tls_cafile', 'tls_trusted_certs', 'tls_certfile', 'tls_keyfile', 'oauth_access_token'],
  ...['backup_server_node', 'connection_load_balance', 'connection_timeout', 'resource_pool', 'workload'],
  ...['peer_tlsmode', 'peer_tls_configuration', 's3_credentials'],
];

export const vertica = databaseConnector({
  name: 'vertica',
  title: 'Vertica',
  schemes: ['vertica://'],
  capabilities: {
    pooled: true,
    namespaces: true,
    schemaObjects: true,
    locales: true,
    implicitTransactions: true,
    readOnlyTransactions: true,
    transcodes: true,
    threadedWrites: true,
  },
  parse: (text, side) => parseServer(text, 'vertica', side, SETTINGS),
  targetOptions: verticaOptions,
  open: async (address: ServerAddress, ...rest) => (await import('./database.js')).openDatabase(address, ...rest),
  dialect: async () => (await import('./dialect.js')).dialect,
  probes: async (address: ServerAddress) => (await import('./probes/index.js')).probesFor(address),
});
