// What the settings of a libpq address ask for.

import { readFileSync } from 'node:fs';
import type { ConnectionOptions, SecureVersion } from 'node:tls';
import type pg from 'pg';
import { messageOf, usageError } from '../../core/errors.js';
import { isLocal, modeInForce, parseTls, type TlsNames, type TlsSettings } from '../../database/wire/tls.js';
import { connectTimeoutMs } from '../../database/wire/transport.js';
import type { ServerAddress } from '../../spi/address.js';
import { type Demands, parseDemands } from './login.js';

type Settings = Partial<ServerAddress['settings']>;

export const TLS_NAMES: TlsNames = { mode: 'sslmode', ca: 'sslrootcert' };

/** Those that fill in what the address leaves open, beside the ones that the driver reads itself. */
const VARIABLES = {
  options: 'PGOPTIONS',
  channel_binding: 'PGCHANNELBINDING',
  require_auth: 'PGREQUIREAUTH',
  gssencmode: 'PGGSSENCMODE',
  sslnegotiation: 'PGSSLNEGOTIATION',
  target_session_attrs: 'PGTARGETSESSIONATTRS',
};

const PROTOCOLS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];

/** The values that we honour, and why there are no more where libpq has more. */
const CHOICES: Record<string, [values: string[], why?: string]> = {
  target_session_attrs: [['any', 'read-write', 'read-only', 'primary', 'standby', 'prefer-standby']],
  load_balance_hosts: [['disable'], 'all chunks must read one server'],
  client_encoding: [['UTF8', 'utf8', 'UTF-8', 'utf-8', 'auto'], 'rows travel as UTF-8'],
  ssl: [['true']],
  sslcertmode: [['allow', 'disable'], 'the driver does not tell whether the server asked for a certificate'],
  sslnegotiation: [['postgres', 'direct']],
  sslsni: [['1'], "the driver always sends the host's name"],
  sslcompression: [['0'], 'TLS no longer compresses'],
  ssl_min_protocol_version: [PROTOCOLS],
  ssl_max_protocol_version: [PROTOCOLS],
  channel_binding: [['disable', 'prefer', 'require']],
  gssencmode: [['disable', 'prefer'], 'GSSAPI is not supported'],
  gssdelegation: [['0'], 'GSSAPI is not supported'],
  keepalives: [['0', '1']],
};
const NUMBERS = ['keepalives_idle', 'keepalives_interval', 'keepalives_count', 'tcp_user_timeout'];

export interface Host {
  /** What its certificate must bear. */
  name: string;
  /** Where the connection goes: `hostaddr`, or else the name. */
  host: string;
  port: number | undefined;
  tls: TlsSettings;
}

interface Connecting {
  hosts: Host[];
  /** The kind of server, as `target_session_attrs` names it. */
  wanted: string;
  config: pg.ClientConfig;
  /** What goes beyond the TLS settings that all databases share. */
  secure: ConnectionOptions;
  demands: Demands;
  /** The server's settings in `options`, by their names in lower case. */
  options: Map<string, string>;
}

function checkValues(settings: Settings): void {
  for (const [key, [values, why]] of Object.entries(CHOICES)) {
    const value = settings[key];
    if (!value || values.includes(value)) continue;
    throw usageError(`That value of ${key} cannot be honoured${why ? `: ${why}` : ''}`, `Use ${values.join(' or ')}`);
  }
  for (const key of NUMBERS) if (!/^\d{0,9}$/.test(settings[key] ?? '')) throw usageError(`${key} must be a number`);
}

/** The variables fill in what the address leaves open. The server has no TLS on a socket, so there they do not count. */
function tlsOf(settings: Settings, host: string): TlsSettings {
  const { ssl, sslmode = ssl && 'require', sslrootcert, sslcert, sslkey, sslcertmode } = settings;
  const { PGSSLMODE, PGSSLROOTCERT } = host.startsWith('/') ? ({} as NodeJS.ProcessEnv) : process.env;
  const mode = sslmode ?? (sslrootcert && PGSSLMODE === 'disable' ? undefined : PGSSLMODE);
  const caFile = sslrootcert ?? (mode === 'disable' ? undefined : PGSSLROOTCERT);
  const own = sslcertmode === 'disable' ? {} : { certFile: sslcert, keyFile: sslkey };
  if (caFile === 'system') {
    if (mode && mode !== 'verify-full') throw usageError('sslrootcert=system needs sslmode=verify-full');
    return parseTls(TLS_NAMES, 'verify-full', own);
  }
  // Both take either kind of connection, and differ only in which they try first.
  return parseTls(TLS_NAMES, mode === 'allow' ? 'prefer' : mode, { caFile, ...own });
}

function checkTls({ sslnegotiation, sslcrl }: Settings, { host, tls }: Host): void {
  const mode = modeInForce(tls, isLocal(host));
  if (sslnegotiation === 'direct' && (mode === 'disable' || mode === 'prefer'))
    throw usageError(`sslnegotiation=direct cannot be used under sslmode=${mode}`, 'Set sslmode=require or stronger');
  if (sslcrl && !mode.startsWith('verify'))
    throw usageError(`Under sslmode=${mode}, sslcrl cannot be checked`, 'Name the CA with sslrootcert');
}

function hostsOf(address: ServerAddress, settings: Settings): Host[] {
  const listed = [address, ...(address.others ?? [])];
  const ips = settings.hostaddr?.split(',') ?? [];
  const given = settings.host || listed.map(({ host }) => host).join() || settings.hostaddr || process.env.PGHOST;
  const names = (given ?? '').split(',');
  const ports = settings.port ? settings.port.split(',') : listed.map(({ port }) => port);
  if ((ports.length > 1 && ports.length !== names.length) || (settings.hostaddr && ips.length !== names.length))
    throw usageError(`In ${address.shown}, the lists of hosts, ports and hostaddr differ in length`);
  return names.map((each, at) => {
    const name = each || 'localhost';
    const host = ips[at] || name;
    const port = Number(ports[ports.length > 1 ? at : 0]) || Number(process.env.PGPORT) || undefined;
    return { name, host, port, tls: tlsOf(settings, host) };
  });
}

function readList(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw usageError(`Cannot read the file of sslcrl: ${messageOf(error)}`, 'Check its path');
  }
}

/** Reads `-c name=value` and `--name=value`, in which a backslash escapes a space. */
function parseOptions(options = ''): Map<string, string> {
  const found = options.matchAll(/(?:^|\s)(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)/gs);
  return new Map(
    [...found].map(([, name = '', value = '']) => [
      name.toLowerCase().replaceAll('-', '_'),
      value.replace(/\\(.)/gs, '$1'),
    ]),
  );
}

/** Refuses, by its name, a setting that we cannot honour. */
export function readSettings(address: ServerAddress): Connecting {
  const fromVariables = Object.entries(VARIABLES).map(([key, variable]) => [key, process.env[variable]]);
  const settings: Settings = { ...Object.fromEntries(fromVariables), ...address.settings };
  checkValues(settings);
  const hosts = hostsOf(address, settings);
  for (const host of hosts) checkTls(settings, host);
  return {
    hosts,
    wanted: settings.target_session_attrs || 'any',
    config: {
      user: settings.user ?? address.user,
      password: address.password,
      database: settings.dbname ?? address.database,
      options: settings.options,
      application_name: settings.application_name ?? settings.fallback_application_name ?? 'bulkhaul',
      connectionTimeoutMillis: connectTimeoutMs(settings.connect_timeout, 'connect_timeout'),
      keepAlive: settings.keepalives !== '0',
      keepAliveInitialDelayMillis: (Number(settings.keepalives_idle) || 30) * 1000,
      sslnegotiation: settings.sslnegotiation === 'direct' ? 'direct' : 'postgres',
    },
    secure: {
      passphrase: settings.sslpassword,
      crl: settings.sslcrl ? readList(settings.sslcrl) : undefined,
      minVersion: (settings.ssl_min_protocol_version || undefined) as SecureVersion | undefined,
      maxVersion: (settings.ssl_max_protocol_version || undefined) as SecureVersion | undefined,
    },
    demands: parseDemands(settings.channel_binding, settings.require_auth),
    options: parseOptions(settings.options),
  };
}
