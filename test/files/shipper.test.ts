import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import PQueue from 'p-queue';
import { expect, test } from 'vitest';
import { OutputFormatter } from '../../src/csv/output-style.js';
import { Compressor } from '../../src/files/staging/compressor.js';
import { SegmentShipper } from '../../src/files/staging/shipper.js';
import { textEncoder } from '../../src/files/staging/text-encoder.js';
import { fresh, scratchPath } from '../support/scratch.js';

const compressor = new Compressor();
const formatter = new OutputFormatter([{ name: 't', type: { kind: 'text' } }], {
  delimiter: ',',
  null: '',
  header: true,
});
const { signal } = new AbortController();
const linesOf = (index, rows) =>
  Array.from({ length: rows }, (_, row) => createHash('md5').update(`${index} ${row}`).digest('hex'));

function setUp(range) {
  const sent = new Map();
  const settings = {
    run: 'r',
    scratch: scratchPath(),
    range,
    encoder: textEncoder('csv', formatter, compressor),
    put: async (path, name) => void sent.set(name, readFileSync(path)),
    async get(name, path) {
      writeFileSync(path, sent.get(name));
      return path;
    },
  };
  return { sent, settings };
}

/** A failing attempt fails last of all, when it has taken in tails and sent them. */
function write(shipper, index, rows, fails = false) {
  async function* batches() {
    for (const line of linesOf(index, rows)) yield { bytes: Buffer.from(`${line}\n`), rows: 1 };
  }
  async function receipt(counted, details) {
    if (fails) throw new Error('late');
    return JSON.parse(JSON.stringify({ chunk: index, rows: counted, details }));
  }
  return shipper.write({ index }, batches(), { id: fresh('a'), signal, receipt });
}

const linesIn = (files, sent) =>
  files
    .flatMap(({ name }) =>
      String(gunzipSync(sent.get(name)))
        .split('\n')
        .slice(1, -1),
    )
    .sort();

test('each row is listed once and the files are in range, through failures, workers and a resume', async () => {
  const chunk = fc.record({ rows: fc.integer({ min: 0, max: 50 }), fails: fc.boolean(), remote: fc.boolean() });
  const property = fc.asyncProperty(
    fc.array(chunk, { maxLength: 10 }),
    fc.integer({ min: 200, max: 1500 }),
    fc.boolean(),
    async (chunks, spread, moved) => {
      const { sent, settings } = setUp({ min: 1000, max: 1000 + spread });
      const first = new SegmentShipper(settings);
      await first.open();
      const earlier = await new PQueue({ concurrency: 3 }).addAll(
        chunks.map(({ rows, fails, remote }, index) => async () => {
          const shipper = remote ? new SegmentShipper(settings) : first;
          if (fails) await expect(write(shipper, index, rows, true)).rejects.toThrow('late');
          return write(shipper, index, rows);
        }),
      );
      const second = new SegmentShipper({ ...settings, ...(moved && { scratch: scratchPath() }) });
      const receipts = await second.open(earlier);
      if (!moved) expect(receipts).toEqual(earlier);
      for (const [index, { rows }] of chunks.entries()) {
        if (!receipts.some(({ chunk }) => chunk === index)) receipts.push(await write(second, index, rows));
      }
      const files = await second.seal(receipts);
      expect(linesIn(files, sent)).toEqual(chunks.flatMap(({ rows }, index) => linesOf(index, rows)).sort());
      expect(files.filter(({ bytes }) => bytes < 1000).length).toBeLessThanOrEqual(1);
      expect(Math.max(...files.map(({ bytes }) => bytes))).toBeLessThanOrEqual(1000 + spread);
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 40 });
});

test('the disk holds less than a segment between chunks, however many end short', async () => {
  const { sent, settings } = setUp({ min: 1000, max: 2500 });
  const shipper = new SegmentShipper(settings);
  await shipper.open();
  for (let index = 0; index < 30; index++) {
    await write(shipper, index, 10);
    const held = readdirSync(settings.scratch).map((name) => readFileSync(`${settings.scratch}/${name}`));
    expect(Buffer.concat(held).length).toBeLessThan(1100);
  }
  expect(sent.size).toBe(10);
});

test('the only chunk sends its tail as a short segment, and leaves nothing to join', async () => {
  const { sent, settings } = setUp({ min: 1000, max: 2500 });
  const shipper = new SegmentShipper({ ...settings, alone: true });
  await shipper.open();
  const receipt = await write(shipper, 0, 45);
  expect(readdirSync(settings.scratch)).toEqual([]);
  expect(await shipper.seal([receipt])).toEqual(receipt.details.segments);
  expect(linesIn(receipt.details.segments, sent)).toEqual(linesOf(0, 45).sort());
});

test.each([1, 2, 3])('a chunk fails, and leaves no tail, if its segment %i cannot be sent', async (failing) => {
  const { settings } = setUp({ min: 1000, max: 2500 });
  let count = 0;
  const put = async () => {
    if (++count === failing) throw new Error('refused');
  };
  const shipper = new SegmentShipper({ ...settings, put });
  await shipper.open();
  await expect(write(shipper, 0, 130)).rejects.toThrow('refused');
  expect(readdirSync(settings.scratch).filter((name) => name.startsWith('tail-'))).toEqual([]);
});

test('a worker that cannot fetch sends its tail as a short segment', async () => {
  const { sent, settings } = setUp({ min: 1000, max: 2500 });
  const shipper = () => new SegmentShipper({ ...settings, get: undefined });
  expect(linesIn(await shipper().seal([await write(shipper(), 0, 3)]), sent)).toEqual(linesOf(0, 3).sort());
});
