import { Contradicted, expectSame } from '../../../database/probes/probe.js';
import { createScratch, fill } from '../../../database/probes/scratch.js';
import { idleTimeoutMs, looseLocale, setLocale, show } from '../settings.js';
import { PAIR, type VerticaBench, type VerticaProbe } from './bench.js';

const CASE_BLIND = 'LEN_S1';

/** Gives its name, and a function that counts its distinct values of an expression. */
async function twoSpellings(bench: VerticaBench) {
  const scratch = await createScratch(bench, PAIR);
  await fill(bench, scratch, [
    ['1', 'abc'],
    ['2', 'ABC'],
  ]);
  const distinct = async (value: string) =>
    Number(await bench.value(`SELECT COUNT(*) FROM (SELECT DISTINCT ${value} AS one FROM ${scratch.sql}) AS found`));
  return { table: scratch.sql, distinct };
}

export const sessionProbes: VerticaProbe[] = [
  {
    id: 'password',
    title: 'No password is about to expire',
    consequence: 'Logins will soon fail. Set a new one with ALTER USER',
    optional: true,
    async run(bench) {
      if ((await bench.session()).link.inGrace) throw new Contradicted('It is in its grace period');
    },
  },
  {
    id: 'isolation',
    title: 'Sessions are READ COMMITTED',
    consequence: "A read blocks the table's writers, and a resumed load waits for its own lock",
    async run(bench) {
      const level = await show(await bench.session(), 'TRANSACTION_ISOLATION');
      expectSame('The level', level.toUpperCase(), 'READ COMMITTED');
    },
  },
  {
    id: 'idle-timeout',
    title: 'The idle timeout can be read',
    consequence: 'An idle session sends a keep-alive every 5 s, so a shorter timeout ends it',
    optional: true,
    async run(bench) {
      const shown = await show(await bench.session(), 'IDLESESSIONTIMEOUT');
      if (idleTimeoutMs(shown) === undefined) throw new Contradicted(`It is given as ${shown}`);
      return shown;
    },
  },
];

export const localeProbes: VerticaProbe[] = [
  {
    id: 'exact-keys',
    title: "A load's sessions tell abc from ABC",
    consequence: "A merge overwrites, and delete-keys deletes, another key's row",
    async run(bench) {
      expectSame('Distinct spellings', await (await twoSpellings(bench)).distinct('word'), 2);
      expectSame(
        'The locale, unless it is binary',
        looseLocale(await show(await bench.session(), 'LOCALE')),
        undefined,
      );
    },
  },
  {
    id: 'locale',
    title: "A transaction can take a source's locale, and leave it again",
    consequence:
      'From a source whose locale is not binary, a slice or a query that is split by text may take wrong rows',
    async run(bench) {
      const { table, distinct } = await twoSpellings(bench);
      const session = await bench.session();
      await setLocale(session, CASE_BLIND);
      const named = looseLocale(await show(session, 'LOCALE'));
      await setLocale(session);
      await session.query('BEGIN');
      await session.execute(`INSERT INTO ${table} VALUES (3, 'Abc')`);
      await setLocale(session, named);
      expectSame('Distinct words', await distinct('word'), 1);
      expectSame('Distinct hashes of their collation', await distinct('HASH(COLLATION(word))'), 1);
      expectSame('Distinct hashes', await distinct('HASH(word)'), 3);
      await setLocale(session);
      expectSame('Distinct words afterwards', await distinct('word'), 3);
      await session.execute('ROLLBACK');
      expectSame('Rows after the rollback', await distinct('id'), 2);
    },
  },
];
