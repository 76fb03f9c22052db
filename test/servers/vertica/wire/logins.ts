// The ways of logging in, other than a SHA512 password.
import { createHash, randomBytes, X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { fromBytes } from '../bytes.js';
import type { User } from '../engine/rights.js';
import { SqlError } from '../errors.js';
import type { Channel } from './channel.js';
import { frame, int32, stringAt } from './messages.js';

export interface Login {
  /** `hash-md5` is a user with an MD5 password under a `hash` record. `tls` goes by the certificate's name. */
  method?: 'hash-md5' | 'tls' | 'kerberos';
  /** What follows the right password. */
  afterwards?: 'grace' | 'expired' | 'totp' | 'totp-enrolment';
  /** The requests arrive a few bytes at a time. */
  split?: boolean;
}

export type Logins = Record<string, Login>;

// Vendor: the protocol guide, Frontend and backend protocols. Request 14, and the enrolment error that holds the
// secret key, follow vertica-python's authentication.py and test_authentication.py.
const CODES = { kerberos: 7, expired: 9, grace: 11, totp: 14, 'hash-md5': 65_541 };
const PIECE_BYTES = 3;

const refusal = (message: string, number?: number) => new SqlError('28000', message, number, 'FATAL');
export const wrongPassword = () => refusal('Invalid username or password', 3781);
const md5 = (text: string, salt = Buffer.alloc(0)) => createHash('md5').update(text).update(salt).digest('hex');

async function request(channel: Channel, { split }: Login, code: number, ...rest: Buffer[]): Promise<void> {
  const bytes = frame('R', int32(code), ...rest);
  if (!split) return channel.send(bytes);
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    channel.send(bytes.subarray(at, at + PIECE_BYTES));
    await sleep(1);
  }
}

export function checkCertificate(channel: Channel, ca: string | Buffer): void {
  if (!channel.certificate?.verify(new X509Certificate(ca).publicKey))
    throw refusal('A trusted client certificate is required');
}

export async function checkByMethod(channel: Channel, user: User, login: Login): Promise<void> {
  if (login.method === 'tls') {
    if (channel.certificate?.subject !== `CN=${fromBytes(user.name)}`) throw refusal('Authentication failed');
    return;
  }
  if (login.method === 'kerberos') {
    await request(channel, login, CODES.kerberos);
    await channel.read();
    throw refusal('GSS authentication failed');
  }
  const salt = randomBytes(4);
  await request(channel, login, CODES['hash-md5'], salt, int32(16), Buffer.alloc(16));
  const { type, body } = await channel.read();
  const proof = `md5${md5(md5(fromBytes(user.password + user.name)), salt)}`;
  if (type !== 'p' || stringAt(body, 0) !== proof) throw wrongPassword();
}

export async function afterPassword(channel: Channel, login: Login): Promise<void> {
  const { afterwards } = login;
  if (!afterwards) return;
  if (afterwards === 'totp-enrolment') throw refusal('Your TOTP secret key is "SIMULATEDSECRET234567"');
  await request(channel, login, CODES[afterwards]);
  if (afterwards === 'grace') return;
  await channel.read();
  throw refusal('Authentication failed');
}
