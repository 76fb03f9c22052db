import { execFileSync } from 'node:child_process';
import { gzipSync, inflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Compressor } from '../../src/files/staging/compressor.js';
import { gzipFraming } from '../../src/files/staging/gzip.js';
import { deflate } from '../../src/kernels/deflate.js';
import { holds } from '../support/fuzz.js';

function generated(seed, length, next) {
  let state = seed | 1;
  const random = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
  const bytes = Buffer.alloc(length);
  for (let at = 0; at < length; at++) bytes[at] = next(random, bytes, at, seed);
  return bytes;
}

const KINDS = {
  random: (random) => random(),
  run: (_random, _bytes, _at, seed) => seed,
  digits: (random) => 48 + (random() % 10),
  everyByte: (_random, _bytes, at) => at,
  /** Each byte is half as likely as the one before, which makes codes too long. */
  skewed: (random) => 8 * Math.clz32(random()) + (Math.clz32(random()) > 6 ? random() % 8 : 0),
  /** Repeats at distances up to and past the window. */
  echoes: (random, bytes, at, seed) => {
    const distance = [1, 2, 15, 16, 17, 258, 32_767, 32_768, 32_769, 65_536][(seed >>> 0) % 10];
    return at >= distance && random() % (2 + ((seed >>> 8) % 400)) > 0 ? bytes[at - distance] : random();
  },
};
const length = fc.oneof(
  fc.nat(600),
  fc
    .tuple(fc.constantFrom(16_384, 32_768, 65_535, 2 * 65_535, 4 * 65_535), fc.integer({ min: -40, max: 40 }))
    .map(([border, off]) => border + off),
);
const piece = fc.tuple(fc.integer(), length, fc.constantFrom(...Object.keys(KINDS)));
const bytesOf = (pieces) => Buffer.concat(pieces.map(([seed, size, kind]) => generated(seed, size, KINDS[kind])));

test('zlib inflates what the kernel deflates, and it never grows by much', () =>
  holds(
    fc.property(fc.array(piece, { maxLength: 3 }), (pieces) => {
      const bytes = bytesOf(pieces);
      const data = deflate(bytes);
      expect(inflateRawSync(Buffer.concat([data, Buffer.of(3, 0)])).equals(bytes)).toBe(true);
      expect(data.length).toBeLessThan(1.01 * bytes.length + 200);
    }),
  ));

test('GNU gzip reads blocks that threads have deflated, as one member', async () => {
  const pieces = fc.sample(piece, { seed: 3, numRuns: 150 }).map((one) => bytesOf([one]));
  const compressor = new Compressor();
  const [head, ...blocks] = await Promise.all(
    [...pieces, ...pieces].map((bytes) => compressor.block({ bytes, rows: 1 })),
  );
  const framing = gzipFraming(head);
  for (const block of blocks) framing.add(block, 0);
  const input = Buffer.concat([framing.head, ...blocks.map(({ data }) => data), framing.end()]);
  expect(execFileSync('gzip', ['-dc'], { input, maxBuffer: 1e8 }).equals(Buffer.concat([...pieces, ...pieces]))).toBe(
    true,
  );
});

test('rows come out about as small as zlib makes them', () => {
  const rows = Buffer.from(
    Array.from({ length: 20_000 }, (_, at) => `${at},${Math.sin(at)},order ${at % 97} shipped\n`).join(''),
  );
  expect(deflate(rows).length).toBeLessThan(1.05 * gzipSync(rows, { level: 2 }).length);
});
