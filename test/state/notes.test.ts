import { expect, onTestFinished, test } from 'vitest';
import { openStateDatabase } from '../../src/state/database.js';
import { Notes } from '../../src/state/notes.js';
import { scratchPath } from '../support/scratch.js';

const PUT = 'INSERT OR REPLACE INTO kept VALUES (?, ?)';
const APPEND = 'INSERT INTO kept VALUES (?, ?)';

function open() {
  const folder = scratchPath();
  const database = openStateDatabase(folder);
  database.exec('CREATE TABLE kept (id INT PRIMARY KEY, value INT NOT NULL)');
  const notes = new Notes(database, folder, [PUT, APPEND]);
  onTestFinished(() => [notes, database].forEach((each) => void each.close()));
  return { notes, rows: () => database.prepare('SELECT * FROM kept ORDER BY id').raw().all() };
}

test('each save ends with its own note on the disk, and writes no note twice', async () => {
  const { notes, rows } = open();
  const saves = [];
  for (let id = 0; id < 40; id++) {
    notes.add(id, () => [[APPEND, [id, 0]]]);
    saves.push(notes.saveSoon().then(() => expect(rows()).toContainEqual([id, 0])));
    if (id % 3 === 0) await new Promise(setImmediate);
    if (id % 7 === 0) notes.save();
  }
  await Promise.all(saves);
  expect(rows()).toHaveLength(40);
});

test('a commit that is under way does not overwrite what is saved after it began', async () => {
  const { notes, rows } = open();
  for (let value = 0; value < 20; value += 2) {
    const taken = new Promise<void>((resolve) =>
      notes.add(1, () => {
        resolve();
        return [[PUT, [1, value]]];
      }),
    );
    const saved = notes.saveSoon();
    await taken;
    notes.save([[1, [[PUT, [1, value + 1]]]]]);
    await saved;
    expect(rows()).toEqual([[1, value + 1]]);
  }
});

test('the notes of a save that failed go with the next', async () => {
  const { notes, rows } = open();
  let value = null;
  notes.add(1, () => [[APPEND, [1, 5]]]);
  notes.add(2, () => [[PUT, [2, value]]]);
  await expect(notes.saveSoon()).rejects.toThrow('NOT NULL');
  expect(rows()).toEqual([]);
  value = 6;
  await notes.saveSoon();
  expect(rows()).toEqual([
    [1, 5],
    [2, 6],
  ]);
});

test('a save that the close overtakes has its notes written by the close', async () => {
  const { notes, rows } = open();
  await notes.saveSoon();
  notes.add(1, () => [[APPEND, [1, 5]]]);
  const saved = notes.saveSoon();
  notes.close();
  await saved;
  expect(rows()).toEqual([[1, 5]]);
});
