import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { copy } from '../../../src/app/index.js';
import { gunzip } from '../../../src/files/codecs/gunzip.js';
import { localStore } from '../../../src/files/stores/local.js';
import { cli, exported, refused } from '../../support/run.js';
import { scratchFile, scratchPath } from '../../support/scratch.js';

const failure = async (source, options = {}) =>
  (await refused({ source, target: scratchPath('.csv'), ...options })).message;

function folder(...names) {
  const root = scratchPath();
  for (const [at, name] of names.entries()) {
    mkdirSync(dirname(`${root}/${name}`), { recursive: true });
    writeFileSync(`${root}/${name}`, `id\n${at}\n`);
  }
  return root;
}

describe('listing', () => {
  /** Nothing is closed to root. */
  async function asOrdinaryUser(root, work) {
    if (process.geteuid() !== 0) return work();
    chmodSync(dirname(root), 0o755);
    process.seteuid(65_534);
    return work().finally(() => process.seteuid(0));
  }

  test('a closed folder fails a glob only if a match could lie in it', async () => {
    const root = folder('a/x.csv', 'b/x.csv', 'top.csv');
    chmodSync(`${root}/b`, 0);
    await asOrdinaryUser(root, async () => {
      for (const glob of ['*/x.csv', '**/*.csv', '{a,b}/*.csv', '{a/x,b/x}.csv', 'b/*.csv', '**'])
        await expect(localStore.match(`${root}/${glob}`), glob).rejects.toMatchObject({ code: 'EACCES' });
      await expect(localStore.list(`${root}/b`)).rejects.toMatchObject({ code: 'EACCES' });
      for (const glob of ['*', '*.csv', 'a*/*.csv']) expect(await localStore.match(`${root}/${glob}`)).toHaveLength(1);
    }).finally(() => chmodSync(`${root}/b`, 0o755));
  });

  test.each([
    ['a/y.csv', ['a/*.csv', '**/*.csv', 'a', 'a/y.csv']],
    ['b', ['*/x.csv', 'b/*.csv', 'b/deep/x.csv']],
  ])('a broken link at %s is named', async (link, sources) => {
    const root = folder('a/x.csv');
    symlinkSync('/nowhere/at/all', `${root}/${link}`);
    for (const source of sources) expect(await failure(`${root}/${source}`)).toContain(`${link}: it is a broken link`);
    expect(await exported({ source: `${root}/a/x*.csv` })).toBe('id\n0\n');
  });

  test('a day behind a broken link is not taken for a day without files', async () => {
    const root = folder('2026-03-01/x.csv');
    symlinkSync('/nowhere/at/all', `${root}/2026-03-02`);
    for (const files of ['', '*.csv', 'x.csv']) {
      const message = await failure(`${root}/{yyyy}-{MM}-{dd}/${files}`, { filesSince: '2026-03-01' });
      expect(message).toContain('2026-03-02: it is a broken link');
    }
  });

  test('sound links are followed, and hidden broken ones are no matter', async () => {
    const [root, other] = [folder('a/x.csv'), folder('skipped', 'x.csv')];
    symlinkSync(other, `${root}/b`);
    symlinkSync(`${other}/x.csv`, `${root}/a/y.csv`);
    symlinkSync('someone@host', `${root}/a/.#x.csv`);
    expect(await exported({ source: `${root}/*/*.csv` })).toBe('id\n0\n1\n1\n');
    expect(await exported({ source: `${root}/a` })).toBe('id\n0\n1\n');
  });

  test.each([
    ['a pipe', (path) => execFileSync('mkfifo', [`${path}.csv`])],
    ['not UTF-8', (path) => writeFileSync(Buffer.from(`${path}\xe9.csv`, 'latin1'), 'id\n1\n')],
    ['a folder', (path) => mkdirSync(`${path}.csv`)],
    ['too many symbolic links', (path) => symlinkSync(`${path}.csv`, `${path}.csv`)],
  ])('a match that cannot be read fails: %s', async (problem, make) => {
    const root = folder('a.csv');
    make(`${root}/b`);
    expect(await failure(`${root}/*.csv`)).toContain(problem);
  });

  test('a folder of parts that is named like a file is not passed over, and an archive is', async () => {
    const root = folder('a.csv', 'b.csv/part-0.csv');
    for (const source of [root, `${root}/*`]) expect(await failure(source)).toContain('b.csv: it is a folder');
    expect(await exported({ source: `${root}/**/*.csv` })).toBe('id\n0\n1\n');
    expect(await exported({ source: folder('a.csv', 'archive/b.csv', '_old.csv/c.csv') })).toBe('id\n0\n');
  });

  test('a folder is refused while it has a file that may hold rows and would not be read', async () => {
    for (const name of ['b.txt', 'b.tbl', 'b.csv.lz4', 'part-00001'])
      expect(await failure(folder('a.csv', name))).toContain(`${name} may hold rows`);
    expect(await exported({ source: folder('a.csv', 'README.txt', 'a.csv.md5') })).toBe('id\n0\n');
  });
});

describe('gzip', () => {
  const padded = (...texts) => Buffer.concat(texts.flatMap((text) => [gzipSync(text), Buffer.alloc(5)]));

  async function* inPieces(bytes, size) {
    for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
  }

  test('every member is read, and anything else refused, wherever a piece ends', async () => {
    const bytes = Buffer.concat([gzipSync('a'), padded('b', '', 'c'), gzipSync('d')]);
    const unpack = (all, size) => buffer(gunzip(inPieces(all, size)));
    for (let size = 1; size <= bytes.length; size++) {
      expect(String(await unpack(bytes, size))).toBe('abcd');
      for (const rest of ['x', '\0x', '\0\0text', '\0\x1f'])
        await expect(unpack(Buffer.concat([bytes, Buffer.from(rest)]), size)).rejects.toThrow(/header|end of file/);
    }
    const long = 'x'.repeat(3e6);
    expect(await unpack(padded(long, long), 1000)).toHaveLength(6e6);
  });

  test.each([
    ['.csv.gz', 'id\n1\n', '2\n'],
    ['.jsonl.gz', '{"id":1}\n', '{"id":2}\n'],
  ])('%s is read past its padding', async (suffix, first, second) => {
    expect(await exported({ source: scratchFile(padded(first, second), suffix) })).toBe('id\n1\n2\n');
    const trailed = Buffer.concat([padded(first), Buffer.from(second)]);
    expect(await failure(scratchFile(trailed, suffix))).toContain('gzip data is damaged');
  });

  test('standard input is too', async () => {
    expect((await cli(['copy', '-', '-'], { input: padded('id\n1\n', '2\n') })).stdout).toBe('id\n1\n2\n');
  });

  test.each([
    ['.csv.gz', 'id,v\n1,a\n'],
    ['.jsonl.gz', '{"id":1}\n'],
  ])('blank lines of %s that take minutes to read do not delay a stop', async (suffix, start) => {
    const blank = gzipSync(Buffer.alloc(2e7, '\n'));
    const source = scratchFile(Buffer.concat([gzipSync(start), ...Array(500).fill(blank)]), suffix);
    const started = performance.now();
    const report = await copy({ source, target: scratchPath('.csv') }, { signal: AbortSignal.timeout(300) });
    expect(report.status).toBe('interrupted');
    expect(performance.now() - started).toBeLessThan(15_000);
  });
});
