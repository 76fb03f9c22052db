import { createHash, createPublicKey, type KeyObject, randomUUID, verify } from 'node:crypto';
import { SqlError } from './errors.js';

export interface Credentials {
  user: string;
  password: string;
  /** The one programmatic access token, OAuth token or OIDC token that logs in. */
  token?: string;
  /** Checks the signed JWT that logs in. */
  publicKey?: string | Buffer | KeyObject;
  /** The second factor, which is good for one login. */
  passcode?: string;
  /** The OAuth client to which `/oauth/token-request` gives the token. */
  client?: { id: string; secret: string };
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

export class Logins {
  private readonly mfaToken = randomUUID();
  private passcodeUsed = false;

  constructor(private readonly credentials: Credentials) {}

  /** Stands for the identity provider of OAuth's client credentials flow. */
  grant({ grant_type: type, client_id: id, client_secret: secret }: Record<string, string>): object {
    const { client, token } = this.credentials;
    if (type !== 'client_credentials' || !client || id !== client.id || secret !== client.secret)
      throw new Error('invalid_client');
    return { access_token: token, token_type: 'Bearer', expires_in: 600 };
  }

  /**
   * Checks a login request. A client that asks for it gets a token that stands in for the second factor.
   * Guess: a cached MFA token stands in for the second factor only in a login without a passcode.
   */
  authenticate(request): { authenticator: string; mfaToken?: string } {
    const { credentials } = this;
    const authenticator = request.AUTHENTICATOR?.toUpperCase() ?? 'SNOWFLAKE';
    const rightUser = request.LOGIN_NAME?.toUpperCase() === credentials.user.toUpperCase();
    const rightPassword = rightUser && request.PASSWORD === credentials.password;
    const rightToken =
      credentials.token !== undefined && request.TOKEN === credentials.token && (rightUser || !request.LOGIN_NAME);
    const rightFactor = request.PASSCODE
      ? request.PASSCODE === credentials.passcode && !this.passcodeUsed
      : request.TOKEN === this.mfaToken;
    const [accepted, code, message] = {
      SNOWFLAKE: [rightPassword, '390100', 'Incorrect username or password was specified.'],
      USERNAME_PASSWORD_MFA: [rightPassword && rightFactor, '390127', 'Incorrect passcode was specified.'],
      SNOWFLAKE_JWT: [validJwt(request.TOKEN ?? '', credentials), '390144', 'JWT token is invalid.'],
      OAUTH: [rightToken, '390303', 'Invalid OAuth access token.'],
      PROGRAMMATIC_ACCESS_TOKEN: [rightToken, '394400', 'Programmatic access token is invalid.'],
      WORKLOAD_IDENTITY: [rightToken && request.PROVIDER === 'OIDC', '394700', 'The attestation is invalid.'],
    }[authenticator] ?? [false, '390100', `The simulator lacks the authenticator ${authenticator}.`];
    if (!accepted) throw new SqlError(String(code), '08004', String(message));
    this.passcodeUsed ||= !!request.PASSCODE;
    const caches = authenticator === 'USERNAME_PASSWORD_MFA' && request.SESSION_PARAMETERS?.CLIENT_REQUEST_MFA_TOKEN;
    return { authenticator, mfaToken: caches ? this.mfaToken : undefined };
  }
}
