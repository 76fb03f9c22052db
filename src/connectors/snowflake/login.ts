// From an address to the options with which the SDK logs in.

import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';
import type { ConnectionOptions } from 'snowflake-sdk';
import { usageError } from '../../core/errors.js';
import { isLoopback, type ServerAddress } from '../../spi/address.js';

const FORM = 'Use snowflake://user@account/DATABASE/SCHEMA?private_key_file=PATH';

/** The authenticator that a setting implies, where none is named. The first one wins. */
const IMPLIED = {
  private_key_file: 'SNOWFLAKE_JWT',
  workload_identity_provider: 'WORKLOAD_IDENTITY',
  oauth_client_id: 'OAUTH_CLIENT_CREDENTIALS',
  token: 'PROGRAMMATIC_ACCESS_TOKEN',
  passcode: 'USERNAME_PASSWORD_MFA',
};
/** These ask a person, unless the SDK has cached an earlier answer. */
const INTERACTIVE = ['EXTERNALBROWSER', 'USERNAME_PASSWORD_MFA', 'OAUTH_AUTHORIZATION_CODE'];
const AUTHENTICATORS = [...new Set(['SNOWFLAKE', 'OAUTH', ...Object.values(IMPLIED), ...INTERACTIVE])];

type LoginSettings = Record<string, string | undefined>;

function authenticatorOf({ password, shown }: ServerAddress, settings: LoginSettings): string {
  const named = settings.authenticator?.toUpperCase();
  // The SDK would take any other word for SNOWFLAKE.
  if (named && !AUTHENTICATORS.includes(named) && !named.startsWith('HTTPS://'))
    throw usageError(`${shown} has an unknown authenticator`, `Use ${AUTHENTICATORS.join(', ')} or an Okta URL`);
  const found = named ?? Object.entries(IMPLIED).find(([setting]) => settings[setting])?.[1];
  if (!found && !password) throw usageError(`${shown} has no private_key_file, token or password`, FORM);
  return found ?? 'SNOWFLAKE';
}

/** The client's secret goes to that URL, so only this machine may take it without TLS. */
const isLocal = (url = '') => URL.canParse(url) && isLoopback(new URL(url).hostname.replace(/[[\]]/g, ''));

export function connectionOptions(address: ServerAddress, warehouse: string | undefined): ConnectionOptions {
  const { host, port, user, password, shown } = address;
  const settings: LoginSettings = Object.fromEntries(Object.entries(address.settings).filter(([, value]) => value));
  const [database, schema, ...rest] = address.database.replace(/\/$/, '').split('/');
  if (!user || !host || !database || rest.length > 0)
    throw usageError(`${shown} does not name a user, an account and a database`, FORM);
  if (port)
    throw usageError(
      `${shown} has a port, but a Snowflake account name takes none`,
      'Remove the port, or give the full URL as ?access_url=',
    );
  const authenticator = authenticatorOf(address, settings);
  const caches = INTERACTIVE.includes(authenticator) || !!settings.passcode;
  const options = {
    account: host.replace(/\.snowflakecomputing\.com$/i, ''),
    accessUrl: settings.access_url,
    username: user,
    password,
    authenticator,
    token: settings.token,
    tokenFilePath: settings.token_file_path,
    privateKeyPath: settings.private_key_file,
    privateKeyPass: settings.private_key_file_pwd,
    passcode: settings.passcode,
    // The first also opens the cache in which the second keeps its token.
    clientStoreTemporaryCredential: caches,
    clientRequestMFAToken: caches,
    oauthClientId: settings.oauth_client_id,
    oauthClientSecret: settings.oauth_client_secret,
    oauthTokenRequestUrl: settings.oauth_token_request_url,
    oauthHttpAllowed: isLocal(settings.oauth_token_request_url),
    oauthScope: settings.oauth_scope,
    workloadIdentityProvider: settings.workload_identity_provider?.toUpperCase(),
    workloadIdentityAzureClientId: settings.workload_identity_azure_client_id,
    workloadIdentityAzureEntraIdResource: settings.workload_identity_entra_resource,
    database,
    schema,
    role: settings.role,
    warehouse: warehouse ?? settings.warehouse,
  };
  return {
    ...Object.fromEntries(Object.entries(options).filter(([, value]) => value)),
    application: 'bulkhaul',
    // A session may lie idle for hours while a segment fills.
    clientSessionKeepAlive: true,
    representNullAsStringNull: false,
  };
}

export const isInteractive = (options: ConnectionOptions) => !!options.clientStoreTemporaryCredential;

let lastTurn: Promise<unknown> = Promise.resolve();

/** Logins that may ask a person go one at a time, so that the first one's cached token serves the others. */
export function inTurn<T>(options: ConnectionOptions, logIn: (options: ConnectionOptions) => Promise<T>): Promise<T> {
  if (!isInteractive(options)) return logIn(options);
  const { passcode, ...rest } = options;
  // A passcode is good once. Threads inherit this mark.
  const spent = `Snowflake passcode of ${options.username}@${options.account}`;
  const turn = lastTurn.then(async () => {
    const result = await logIn(getEnvironmentData(spent) === passcode ? rest : options);
    if (passcode) setEnvironmentData(spent, passcode);
    return result;
  });
  lastTurn = turn.catch(() => {});
  return turn;
}
