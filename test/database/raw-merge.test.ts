import { describe, expect, test } from 'vitest';
import { ddl } from '../../src/app/ddl.js';
import { useDatabases, useSnowflake } from '../support/databases.js';
import { exported } from '../support/run.js';
import { fresh, scratchFile } from '../support/scratch.js';

const databases = [...useDatabases(), useSnowflake()];

/** A type, texts that it keeps, and texts that a cast to it would change. */
const TYPES = [
  ['bigint', ['7', '-07', ' 3 '], ['1.5', '0.4', '1e-1']],
  ['decimal(9,2)', ['1.25', '-.5', '3', '1.2500'], ['1.255', '0.001', '1e-3', '-', '.']],
  [
    'double',
    ['0.1', '.5', '-1.5e-30', '123456789012345', '37.774929500000000', '0.000012345678901234'],
    ['9007199254740993', '0.1000000000000000000001', '1e-400', '999999999999999e299'],
  ],
  ['date', ['2026-01-31'], ['2026-01-31 10:00:00', '03/04/2026', '2026-02-30', '20260131', 'today']],
  ['time', ['10:00:00.123456'], ['10:00:00.1234567', '10:00:00+02', '23:59:60']],
  ['timestamp', ['2026-01-31', '2026-01-31T10:00:00.5'], ['2026-01-31 10:00:00.1234567', '2026-01-31 10:00:00+02']],
  ['timestamptz', ['2026-01-31 10:00:00+02:00'], ['2026-01-31 10:00:00', '2026-01-31 10:00:00.1234567+00']],
];

describe.each(databases)('the MERGE that ddl prints for $kind', (database) => {
  const qualify = database.qualify ?? ((name) => name);

  /** Gives a function that merges these keys and values, and returns the typed table's rows. */
  async function merger(content, options) {
    const [rawTable, into] = [qualify(fresh('raw')), qualify(fresh('ods'))];
    const given = { source: scratchFile(content), for: database.kind, rawTable, into, key: 'id', ...options };
    const { statements, warnings } = await ddl(given, new AbortController().signal);
    const [raw, typed, merge] = statements;
    await database.sql(raw, typed);
    async function merged(...rows) {
      const inserts = rows.map(
        ([id, value], at) =>
          `INSERT INTO ${rawTable} VALUES ('${id}', '${value}', 'f', '2026-01-01', ${at + 1}, '2026-01-01')`,
      );
      await database.sql(`DELETE FROM ${rawTable}`, `DELETE FROM ${into}`, ...inserts, merge);
      return exported({ source: database.url, sql: `SELECT * FROM ${into} ORDER BY 1`, outHeader: false });
    }
    return { merged, warnings, rawTable, merge };
  }

  test.each(TYPES)('keeps a %s unchanged, or fails', async (type, kept, changed) => {
    const { merged, warnings } = await merger(`id,v\n1,${kept[0]}\n`, { type: [`v=${type}`] });
    expect(warnings.join()).not.toContain('MERGE');
    const rows = await merged(...[...kept, ' '].map((value, at) => [at, value]));
    expect(rows.match(/,.+\n/g)).toHaveLength(kept.length);
    expect(rows).toMatch(/,\n$/);
    for (const value of changed) await expect(merged([1, value]), value).rejects.toThrow(value);
  });

  test('names the column and the value', async () => {
    const { merged } = await merger('id,v\n1,2\n');
    await expect(merged([1, '2.5'])).rejects.toThrow('would not keep this value unchanged: 2.5');
  });

  test('takes the newest row of keys that are equal once typed, and looks at no row that lost', async () => {
    const { merged } = await merger('id,v\n1,2\n');
    expect(await merged([8, '0.5'], [7, '1'], ['07', '2'], [8, '3'])).toBe('7,2\n8,3\n');
  });

  test('looks at no key of a file that has been corrected since', async () => {
    const { merged, rawTable, merge } = await merger('id,v\n1,a\n');
    await merged([1, 'a']);
    await database.sql(`INSERT INTO ${rawTable} VALUES ('1.5', 'a', 'f', '2026-01-01', 1, '2025-12-31')`);
    await expect(database.sql(merge)).resolves.toBeDefined();
  });

  test('does not take a thousand for one, beside decimal commas', async () => {
    const { merged, warnings } = await merger('id;v\n1;1.000,5\n');
    expect(warnings.join()).toContain('it may stop at');
    await expect(merged([1, '1.000'])).rejects.toThrow('unchanged: 1.000');
  });

  test('does not take hex digits for the bytes that they stand for', async () => {
    const { merged } = await merger('id,v\n1,00ff\n', { type: ['v=binary'] });
    await expect(merged([1, '00ff'])).rejects.toThrow();
  });
});

test('the MERGE cuts no spaces from a text that is too long', async () => {
  const [postgres] = databases;
  const [rawTable, into] = [fresh('raw'), fresh('ods')];
  const given = {
    source: scratchFile('id,v\n1,a\n'),
    for: 'postgres',
    rawTable,
    into,
    key: 'id',
    type: ['v=varchar(2)'],
  };
  const [raw, typed, merge] = (await ddl(given, new AbortController().signal)).statements;
  await postgres.sql(raw, typed, `INSERT INTO ${rawTable} VALUES ('1', 'ab  ', 'f', now(), 1, now())`);
  await expect(postgres.sql(merge)).rejects.toThrow('would not keep');
});
