import { PassThrough } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AHEAD_BYTES, FrameReader, frameHeader } from '../../src/database/wire/frames.js';

const bodies = fc.array(fc.uint8Array({ maxLength: 40 }), { minLength: 1 });

test('frames come whole however the bytes are cut, and a release loses none', () =>
  fc.assert(
    fc.asyncProperty(bodies, fc.integer({ min: 1, max: 60 }), fc.nat(), async (sent, size, stop) => {
      const frames = sent.map((body) => Buffer.concat([frameHeader('d', body.length), body]));
      const bytes = Buffer.concat(frames);
      const socket = new PassThrough();
      const feeding = (async () => {
        for (let at = 0; at < bytes.length; at += size) await turn(socket.write(bytes.subarray(at, at + size)));
        socket.end();
      })();
      const reader = new FrameReader(socket);
      const count = stop % (sent.length + 1);
      for (const body of sent.slice(0, count)) {
        expect(await reader.next()).toEqual({ type: 'd', body: Buffer.from(body) });
      }
      const rest = [reader.release(), ...(await socket.toArray())];
      await feeding;
      expect(Buffer.concat(rest)).toEqual(Buffer.concat(frames.slice(count)));
    }),
    { seed: 2026 },
  ));

const frameOf = (size, fill) => Buffer.concat([frameHeader('d', size), Buffer.alloc(size, fill)]);

test('it reads only so far ahead, unless one frame is longer', async () => {
  const socket = new PassThrough();
  const sizes = [100, 3 * AHEAD_BYTES, ...Array(40).fill(50_000)];
  const bytes = Buffer.concat(sizes.map(frameOf));
  for (let at = 0; at < bytes.length; at += 65_536) socket.write(bytes.subarray(at, at + 65_536));
  const reader = new FrameReader(socket);
  for (const [at, size] of sizes.entries()) {
    expect((await reader.next()).body.equals(Buffer.alloc(size, at))).toBe(true);
    await turn();
    expect(Buffer.concat(reader.pieces).length).toBeLessThan(AHEAD_BYTES + 65_536);
  }
});

test.each([
  ['the server closed it', (socket) => socket.end()],
  ['reset', (socket) => socket.destroy(new Error('reset'))],
])('frames that arrived are given before the failure "%s"', async (message, stop) => {
  const socket = new PassThrough();
  const reader = new FrameReader(socket);
  socket.write(Buffer.concat([frameOf(1, 1), frameOf(1, 2), frameOf(9, 3).subarray(0, 8)]));
  await reader.next();
  stop(socket);
  expect(await reader.next()).toEqual({ type: 'd', body: Buffer.from([2]) });
  await expect(reader.next()).rejects.toThrow(message);
});
