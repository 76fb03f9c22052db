import { createHash, createPublicKey, type KeyObject, verify } from 'node:crypto';
import { SqlError } from './errors.js';

export interface Credentials {
  user: string;
  password: string;
  /** The one programmatic access token or OAuth token that logs in. */
  token?: string;
  publicKey?: string | Buffer | KeyObject;
}

function validJwt(jwt: string, { user, publicKey }: Credentials): boolean {
  const [header, payload, signature] = jwt.split('.');
  if (!publicKey || !signature) return false;
  const key = typeof publicKey === 'string' || Buffer.isBuffer(publicKey) ? createPublicKey(publicKey) : publicKey;
  if (!verify('sha256', Buffer.from(`${header}.${payload}`), key, Buffer.from(signature, 'base64url'))) return false;
  const { iss, sub, exp } = JSON.parse(Buffer.from(payload, 'base64url').toString());
  const fingerprint = createHash('sha256')
    .update(key.export({ type: 'spki', format: 'der' }))
    .digest('base64');
  return (
    sub === `TESTACCOUNT.${user.toUpperCase()}` && iss === `${sub}.SHA256:${fingerprint}` && exp * 1000 > Date.now()
  );
}

/** Checks a login request, and gives its authenticator. */
export function authenticate(request: Record<string, string>, credentials: Credentials): string {
  const authenticator = request.AUTHENTICATOR?.toUpperCase() ?? 'SNOWFLAKE';
  const rightUser = request.LOGIN_NAME?.toUpperCase() === credentials.user.toUpperCase();
  const rightToken =
    credentials.token !== undefined && request.TOKEN === credentials.token && (rightUser || !request.LOGIN_NAME);
  const [accepted, code, message] = {
    SNOWFLAKE: [
      rightUser && request.PASSWORD === credentials.password,
      '390100',
      'Incorrect username or password was specified.',
    ],
    SNOWFLAKE_JWT: [validJwt(request.TOKEN ?? '', credentials), '390144', 'JWT token is invalid.'],
    OAUTH: [rightToken, '390303', 'Invalid OAuth access token.'],
    PROGRAMMATIC_ACCESS_TOKEN: [rightToken, '394400', 'Programmatic access token is invalid.'],
  }[authenticator] ?? [false, '390100', `The simulator lacks the authenticator ${authenticator}.`];
  if (!accepted) throw new SqlError(String(code), '08004', String(message));
  return authenticator;
}
