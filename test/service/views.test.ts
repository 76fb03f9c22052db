import { expect, test } from 'vitest';
import { kindOfReason } from '../../src/service/views/rejected.js';
import { unusualBeside } from '../../src/service/views/usual.js';

const TWICE = { factor: 2, noise: 10 };
const week = [1000, 1010, 990, 1000, 1020, 1000, 100];

test.each([
  ['half of the usual', 500, week, 1000],
  ['none at all', 0, week, 1000],
  ['the first rows after none', 50, [0, 0, 0, 0, 0], 0],
  ['a little more', 1900, week, null],
  ['a third quiet Sunday', 105, [...week, ...week], null],
  ['a handful', 9, [1, 1, 1, 1, 1], null],
  ['anything, in the first nights', 5000, week.slice(0, 4), null],
])('a night with %s is judged by those before it', (_, value, earlier, usual) => {
  expect(unusualBeside(value, earlier, TWICE)).toBe(usual);
});

test.each([
  [
    'a, b.csv, line 1,204, column "a" (INTEGER): "x \\"y\\"" is not a plain number',
    'column "a" (INTEGER): "…" is not a plain number',
  ],
  ['in.csv, line 3: the record has 1 field where the header has 2', 'the record has 1 field where the header has 2'],
  ['Row 7 of chunk 2, column "a" (INTEGER): "8.5" has a fraction', 'column "a" (INTEGER): "…" has a fraction'],
  [
    'in.csv, line 9 ("1,2") was refused by the server: violates check constraint "positive"',
    'The row was refused by the server: violates check constraint "positive"',
  ],
])('the reason %s loses its place and its value', (reason, kind) => {
  expect(kindOfReason(reason)).toBe(kind);
});
