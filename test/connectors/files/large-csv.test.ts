// Files so large that their types are found on threads, and their cuts on the way.
import { createHash } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { copy } from '../../../src/app/index.js';
import { Landmarks } from '../../../src/formats/csv/cuts.js';
import { usePostgres } from '../../support/databases.js';
import { cli } from '../../support/run.js';
import { fresh, scratchFile } from '../../support/scratch.js';

const postgres = usePostgres();
const md5 = (text) => createHash('md5').update(text).digest('hex');

test('cuts from the pass for types lie between records, whatever quotes enclose', async () => {
  // Most lines look like records, but lie within a value.
  const notes = Array.from({ length: 9000 }, (_, id) => `é${id}${`\n${id},"a line"${'.'.repeat(90)}`.repeat(40)}`);
  const records = notes.map((note, id) => `${id},"${note.replaceAll('"', '""')}"\r\n`);
  const header = '\uFEFFid,note\r\n';
  const after = vi.spyOn(Landmarks.prototype, 'after');
  onTestFinished(() => after.mockRestore());
  const into = fresh();
  const source = scratchFile(header + records.join(''));
  const { error } = await copy({ source, target: postgres.url, into, chunks: 3 });
  expect(error).toBeNull();

  let start = Buffer.byteLength(header);
  const lineAt = new Map();
  for (const [id, record] of records.entries()) {
    lineAt.set(start, 2 + 41 * id);
    start += Buffer.byteLength(record);
  }
  const cuts = after.mock.results[0].value;
  expect(cuts).toHaveLength(2);
  for (const cut of cuts) expect(cut.line).toBe(lineAt.get(cut.start));
  expect(await postgres.sql(`SELECT id, md5(note) FROM ${into} ORDER BY id`)).toEqual(
    notes.map((note, id) => [String(id), md5(note)]),
  );
});

test('the command finds the same types on threads as without', async () => {
  // Each column has a usual value, and one that changes its type.
  const columns = {
    big: ['7', '9000000000'],
    scaled: ['12', '3.1415'],
    code: ['12', '007'],
    moment: ['2024-01-31', '2024-01-31 12:00:00'],
    word: ['true', 'perhaps'],
    late: ['', '2024-02-29'],
    padding: ['x'.repeat(200), 'y'],
  };
  async function typesOf(rows) {
    const lines = Array.from({ length: rows }, (_, row) =>
      Object.values(columns).map(([usual, rare], at) => (row === Math.floor(rows * (0.6 + at / 20)) ? rare : usual)),
    );
    const into = fresh();
    const source = scratchFile(`${[Object.keys(columns), ...lines].join('\n')}\n`);
    const { code, stderr } = await cli(['copy', source, 'env:TARGET', '--into', into], {
      env: { TARGET: postgres.url },
    });
    expect(code, stderr).toBe(0);
    const types = await postgres.sql(`SELECT format_type(atttypid, atttypmod) FROM pg_attribute
      WHERE attrelid = '${into}'::regclass AND attnum > 0 ORDER BY attnum`);
    return types.flat();
  }
  const [few, many] = await Promise.all([typesOf(2000), typesOf(40_000)]);
  expect(many).toEqual(few);
  expect(many.slice(0, 2)).toEqual(['bigint', 'numeric']);
  expect(many[5]).toBe('date');
});
