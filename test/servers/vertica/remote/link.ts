import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { ConnectionGone, SqlError, unsupported } from '../errors.js';
import { loopbackAddress } from '../loopback.js';
import type { Connect } from '../sql/ast.js';
import { Channel } from '../wire/channel.js';
import { frame, int32 } from '../wire/messages.js';
import { CLUSTER_CLIENT, passwordProof, SSL_REQUEST } from '../wire/startup.js';

/** Uses TLS if the other side has it, without checking the certificate: Vertica's default mode, PREFER. */
async function dial(host: string, port: number, signal: AbortSignal): Promise<Socket> {
  const socket = connect({ host, port, noDelay: true });
  try {
    socket.write(frame('', int32(SSL_REQUEST)));
    const [answer] = await Promise.race([once(socket, 'data', { signal }), once(socket, 'end')]);
    return String(answer) === 'S' ? connectTls({ socket, rejectUnauthorized: false }) : socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

function reported(body: Buffer): SqlError {
  const fields = body.toString('latin1').split('\0');
  const field = (letter: string) => fields.find((text) => text.startsWith(letter))?.slice(1) ?? '';
  return new SqlError(field('C'), field('M'), Number(field('V')) || undefined);
}

/**
 * A session on another simulator, opened by CONNECT.
 * It is an ordinary session there, with its login, rights and faults. Only loopback addresses are dialled.
 * Guess: any TLS CONFIGURATION name passes, and TLS is used unverified if offered. A transfer that fails on this side
 * closes the link.
 */
export class Link {
  private constructor(
    readonly database: string,
    readonly channel: Channel,
  ) {}

  static async open({ database, user, password, host, port }: Connect, signal: AbortSignal): Promise<Link> {
    const address = loopbackAddress(host);
    if (!address) throw unsupported(`CONNECT to "${host}", which is not a loopback address`);
    const socket = await dial(address, port, signal).catch((error) => {
      throw new SqlError('08001', `Could not connect to database ${database} on ${host}:${port}: ${error.code}`);
    });
    const link = new Link(database, new Channel(socket));
    const parameters = Object.entries({ user, database, client_type: CLUSTER_CLIENT, autocommit: 'on' });
    link.channel.send(frame('', int32((3 << 16) | 8), ...parameters.flat(), ''));
    try {
      for await (const { type, body } of link.replies(signal)) {
        if (type === 'R' && body.readInt32BE(0) !== 0)
          link.channel.send(frame('p', passwordProof(password, body.subarray(12), body.subarray(4, 8))));
      }
    } catch (error) {
      link.close();
      throw error;
    }
    return link;
  }

  /** The messages up to ReadyForQuery. Leaving early closes the link, so that the other side rolls back. */
  async *replies(signal: AbortSignal): AsyncIterable<{ type: string; body: Buffer }> {
    let failure: SqlError | undefined;
    let ready = false;
    try {
      while (!ready) {
        const message = await this.channel.read(signal);
        ready = message.type === 'Z';
        if (message.type === 'E') failure = reported(message.body);
        else yield message;
      }
    } catch (error) {
      if (signal.aborted || !(error instanceof ConnectionGone)) throw error;
      failure ??= new SqlError('08006', `The connection to database ${this.database} was lost`);
    } finally {
      if (!ready) this.close();
    }
    if (failure) throw failure;
  }

  close(): void {
    this.channel.destroy();
  }
}
