import { connect } from 'node:net';
import { Readable } from 'node:stream';
import vertica from 'vertica-nodejs';
import { onTestFinished } from 'vitest';
import { frame, int32, startVertica } from '../index.js';

const asText = { getTypeParser: () => (text) => text };

/** A simulator that lasts for one test. */
export async function simulator(options = {}) {
  const sim = await startVertica(options);
  onTestFinished(() => sim.close());
  return sim;
}

/** A session of the unmodified driver, with every value left as the server's text. */
export async function session(sim, options = {}) {
  const client = new vertica.Client({
    host: '127.0.0.1',
    port: sim.port,
    user: 'dbadmin',
    database: 'vdb',
    ...options,
  });
  client.on('error', () => {});
  await client.connect();
  const query = (text, extra = {}) => client.query({ text, rowMode: 'array', types: asText, ...extra });
  return {
    client,
    query,
    rows: async (text) => (await query(text)).rows,
    column: async (text) => (await query(text)).rows.map(([value]) => value),
    value: async (text) => (await query(text)).rows[0][0],
    copy: async (text, data) => {
      const result = await query(text, { copyStream: Readable.from([Buffer.from(data)], { objectMode: false }) });
      return Number(result.rows[0][0]);
    },
  };
}

export async function database(setup = '', options = {}) {
  const sim = await simulator(options);
  const db = await session(sim);
  if (setup) await db.query(setup);
  return { sim, ...db };
}

/** A bare socket, for what the driver cannot send or read. */
export async function rawSession(sim, parameters = {}) {
  const socket = connect(sim.port, '127.0.0.1').on('error', () => {});
  const pairs = Object.entries({ user: 'dbadmin', ...parameters }).flat();
  socket.write(frame('', int32((3 << 16) | 5), ...pairs, 'protocol_version', int32((3 << 16) | 16), '', ''));
  let wake = () => {};
  socket.on('readable', () => wake());
  const take = async (size) => {
    for (;;) {
      const bytes = size === 0 ? Buffer.alloc(0) : socket.read(size);
      if (bytes) return bytes;
      await new Promise((resolve) => {
        wake = resolve;
      });
    }
  };
  const until = async (last) => {
    const messages = [];
    while (!last.includes(messages.at(-1)?.type ?? '?')) {
      const head = await take(5);
      messages.push({ type: head.toString('latin1', 0, 1), body: await take(head.readInt32BE(1) - 4) });
    }
    return messages;
  };
  const send = (type, ...parts) => socket.write(frame(type, ...parts));
  const greeting = await until('Z');
  const key = greeting.find(({ type }) => type === 'K').body;
  return {
    socket,
    greeting,
    send,
    until,
    query: (sql) => {
      send('Q', sql);
      return until('Z');
    },
    startCopy: async (sql) => {
      send('Q', sql);
      await until('F');
      send('F', int32(0));
      await until('G');
    },
    cancel: () => connect(sim.port, '127.0.0.1').end(frame('', int32(80_877_102), key)),
  };
}

export const typesOf = (messages) => messages.map(({ type }) => type).join('');
export const sqlState = (messages) => /\0C(\w{5})\0/.exec(messages.find(({ type }) => type === 'E').body.toString())[1];

export function cells({ body }) {
  const values = [];
  for (let at = 2; at < body.length; ) {
    const length = body.readInt32BE(at);
    values.push(length < 0 ? null : body.subarray(at + 4, at + 4 + length));
    at += 4 + Math.max(0, length);
  }
  return values;
}
