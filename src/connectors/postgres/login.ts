// `channel_binding` and `require_auth`: the driver itself would answer whatever the server asks for.

import { TLSSocket } from 'node:tls';
import type pg from 'pg';
import { BulkhaulError, usageError } from '../../core/errors.js';
import type { Server } from '../../database/wire/server-errors.js';
import { catchParseErrors } from '../../database/wire/transport.js';
import { wrongServer } from '../../database/wire/wrong-server.js';

const SCRAM = 'scram-sha-256';
const METHODS = ['password', 'md5', SCRAM, 'none', 'gss', 'sspi', 'oauth'];

export interface Demands {
  binding: string;
  /** The ways of logging in that the server may choose. */
  methods: string[];
}

export function parseDemands(binding = '', requireAuth = ''): Demands {
  const items = requireAuth ? requireAuth.split(',') : [];
  const excluding = items.every((item) => item.startsWith('!'));
  const named = excluding ? items.map((item) => item.slice(1)) : items;
  if (!named.every((method) => METHODS.includes(method)))
    throw usageError(
      'require_auth is not a list of methods',
      `Use some of ${METHODS.join(', ')}, or put ! before each`,
    );
  return { binding: binding || 'disable', methods: METHODS.filter((method) => named.includes(method) !== excluding) };
}

/** Connects, and hangs up before any password is sent if the server chooses a method that the address rules out. */
export async function logIn(client: pg.Client, { binding, methods }: Demands, server: Server): Promise<void> {
  const { shown, side } = server;
  const { connection } = client;
  let refusal: BulkhaulError | undefined;
  let state: 'unasked' | 'proving' | 'asked' = 'unasked';

  function refuse(problem: string, setting: string): void {
    const remedy = `Change the server's authentication method, or leave ${setting} out`;
    refusal ??= new BulkhaulError(`${shown} ${problem}`, { code: 'login_refused', side, remedy });
    connection.stream.destroy();
  }

  function judge(method: string, bound = false): void {
    state = method === SCRAM ? 'proving' : 'asked';
    const asks = `asks for the login method ${method}`;
    if (!methods.includes(method)) refuse(`${asks}, which require_auth rules out`, 'require_auth');
    if (binding === 'require' && !bound) refuse(`${asks} without channel binding`, 'channel_binding=require');
  }

  catchParseErrors(connection);
  connection
    // Vertica lets PostgreSQL's clients in, where it asks for MD5 or for nothing.
    .on('parameterStatus', ({ parameterName, parameterValue }) => {
      if (parameterName === 'server_version' && /^v\d/.test(parameterValue))
        refusal ??= wrongServer('postgres', 'vertica', server);
    })
    .prependListener('authenticationCleartextPassword', () => judge('password'))
    .prependListener('authenticationMD5Password', () => judge('md5'))
    .prependListener('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) =>
      judge(SCRAM, connection.stream instanceof TLSSocket && mechanisms.includes('SCRAM-SHA-256-PLUS')),
    )
    .prependListener('authenticationSASLFinal', () => {
      if (state === 'proving') state = 'asked';
    })
    // A server that breaks off SCRAM has proved no more than one that asks for nothing.
    .prependListener('readyForQuery', () => state === 'asked' || judge('none'));
  try {
    await client.connect();
  } catch (error) {
    throw refusal ?? error;
  }
  if (refusal) throw refusal;
}
