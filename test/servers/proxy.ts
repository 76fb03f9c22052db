// Stands between a client and a PostgreSQL or Vertica server, real or not, to record statements and cause faults.

import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { takeLabel } from './vertica/label.js';

const CANCEL_REQUEST = 80877102;
const SSL_REQUEST = 80877103;
/** What a PostgreSQL session sends in one message with a statement, ahead of it. Faults and records leave it out. */
const PREAMBLE =
  /^(SET LOCAL \w+=('[^']*'|\w+);|BEGIN;|SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;|SELECT pg_advisory_xact_lock\(hashtext\('bulkhaul commit'\)[^;]*;)+\s*/;

/** Where one message holds two statements that count. */
const BETWEEN = /(?<=^SET TRANSACTION SNAPSHOT '[^']*');|;(?:SELECT pg_advisory_xact_lock\([^;]*;)?(?=COMMIT$)/;

export function frame(type: string, ...parts: (Buffer | string)[]) {
  const body = Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(`${part}\0`) : part)));
  return Buffer.concat([Buffer.from(type), int(4, body.length + 4), body]);
}

export function int(size: number, value: number) {
  const bytes = Buffer.alloc(size);
  bytes.writeIntBE(value, 0, size);
  return bytes;
}

interface Fault {
  on: RegExp;
  /** `stall` stops reading from the client, `drop` cuts both sides, and frames are sent in place of the server's. */
  action: 'stall' | 'drop' | Buffer;
  /** Strikes once this many bytes have passed, either way, since the statement. Without it, before the statement. */
  afterBytes?: number;
  /** Strikes when the server answers, which the client never learns. */
  atReply?: boolean;
  /** How many matching statements pass first. */
  skip?: number;
}

export async function startProxy(serverUrl: string) {
  const server = new URL(serverUrl);
  const sessions = [];
  const statements: string[] = [];
  const cancelled = [];
  const faults = [];
  const sockets = new Set();

  function serve(client) {
    const upstream = connect(Number(server.port), server.hostname);
    const session = { startup: '', frames: [], statements: [], sent: 0, received: 0, open: true };
    let held = Buffer.alloc(0);
    let armed;
    let stalled = false;
    const cut = () => [client, upstream].map((socket) => socket.destroy());
    session.cut = cut;

    function strike() {
      const { action, hit, released } = armed;
      armed = undefined;
      hit();
      if (action === 'drop') return cut();
      if (action !== 'stall') return client.write(action);
      stalled = true;
      client.pause();
      released.then(() => {
        stalled = false;
        client.resume();
        forward();
      });
    }

    function pass(bytes) {
      if (armed?.afterBytes === undefined) return;
      armed.afterBytes -= bytes;
      if (armed.afterBytes <= 0) strike();
    }

    function forward() {
      while (!stalled && !client.destroyed && held.length >= 5) {
        const first = !session.startup;
        const size = first ? held.readInt32BE(0) : 1 + held.readInt32BE(1);
        if (held.length < size) return;
        const message = held.subarray(0, size);
        if (first && message.readInt32BE(4) === CANCEL_REQUEST) {
          cancelled.push(message.readInt32BE(8));
          return upstream.write(message);
        }
        if (first && message.readInt32BE(4) === SSL_REQUEST) {
          client.write('N');
          held = held.subarray(size);
          continue;
        }
        if (first) {
          session.startup = message.toString('latin1', 4);
          sessions.push(session);
        } else if (message[0] === 0x51 && !session.replaying) {
          const { sql } = takeLabel(message.toString('utf8', 5, size - 1).replace(PREAMBLE, ''));
          const parts = sql.split(BETWEEN);
          statements.push(...parts);
          session.statements.push(...parts);
          const fault = faults.find(
            (each) => !each.used && parts.some((part) => each.on.test(part)) && each.skip-- <= 0,
          );
          if (fault) {
            fault.used = true;
            armed = { ...fault };
          }
          if (fault && fault.afterBytes === undefined && !fault.atReply) {
            session.replaying = fault.action === 'stall';
            if (!session.replaying) held = held.subarray(size);
            strike();
            continue;
          }
        }
        session.replaying = false;
        if (!first) session.frames.push(String.fromCharCode(message[0]));
        held = held.subarray(size);
        session.sent += size;
        if (!upstream.write(message)) client.pause();
        if (message[0] === 0x64) pass(size);
      }
    }

    client.on('data', (bytes) => {
      held = Buffer.concat([held, bytes]);
      forward();
    });
    upstream.on('drain', () => stalled || client.resume());
    upstream.on('data', (bytes) => {
      if (armed?.atReply) return strike();
      session.received += bytes.length;
      if (!client.write(bytes)) upstream.pause();
      pass(bytes.length);
    });
    client.on('drain', () => upstream.resume());
    client.on('close', () => {
      session.open = false;
      upstream.end();
      upstream.resume();
    });
    upstream.on('close', () => client.end());
    for (const socket of [client, upstream]) sockets.add(socket.setNoDelay().on('error', () => {}));
  }

  const listener = createServer(serve).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const url = new URL(serverUrl);
  url.host = `127.0.0.1:${listener.address().port}`;

  return {
    url: url.href,
    sessions,
    statements,
    /** The process ids that cancel requests have named. */
    cancelled,
    /** Strikes once. */
    fault(fault: Fault) {
      let hit;
      let release;
      const reached = new Promise((resolve) => {
        hit = resolve;
      });
      const released = new Promise((resolve) => {
        release = resolve;
      });
      faults.push({ skip: 0, ...fault, hit, released });
      return { reached, release };
    },
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => listener.close(resolve));
    },
  };
}
