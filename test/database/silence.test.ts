import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { FrameReader, frameHeader } from '../../src/database/wire/frames.js';
import { watchSilence } from '../../src/database/wire/server-errors.js';

test('a server is silent only while we wait for it, and not while its frames wait for us', async () => {
  const twoFrames = Buffer.concat([frameHeader('a', 0), frameHeader('b', 0)]);
  const server = createServer((client) => client.on('error', () => {}).write(twoFrames)).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const socket = connect(server.address().port, '127.0.0.1');
  const reader = new FrameReader(socket);
  expect((await reader.next()).type).toBe('a');
  watchSilence(socket, { side: 'source', shown: 'the server', timeoutMs: 20 }, () => true);
  await sleep(100);
  expect(socket.destroyed).toBe(false);
  expect((await reader.next()).type).toBe('b');
  await expect(reader.next()).rejects.toMatchObject({ code: 'timeout' });
});
